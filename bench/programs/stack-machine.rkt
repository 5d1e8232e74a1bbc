#lang racket
;; Compiles a small imperative language to instructions for a stack machine, and runs them.

(struct instruction (operation operand))

(define (op operation [operand #f]) (list (instruction operation operand)))

(define (compile-program program)
  (define slots (make-hasheq))
  (define (slot name) (hash-ref! slots name (hash-count slots)))
  (define (compile-block statements) (append-map compile statements))
  (define (compile form)
    (match form
      [(? integer? n) (op 'push n)]
      [(? symbol? name) (op 'load (slot name))]
      [(list 'set name value) (append (compile value) (op 'store (slot name)))]
      [(list 'print value) (append (compile value) (op 'print))]
      [(list 'when test body ...)
       (define code (compile-block body))
       (append (compile test) (op 'skip-unless (length code)) code)]
      [(list 'while test body ...)
       (define code (compile-block body))
       (define pass (append (compile test) (op 'skip-unless (add1 (length code))) code))
       (append pass (op 'skip (- (add1 (length pass)))))]
      [(list operator a b) (append (compile a) (compile b) (op operator))]))
  (define code (list->vector (append (compile-block program) (op 'halt))))
  (values code (hash-count slots)))

(define (arithmetic operation a b)
  (case operation
    [(+) (+ a b)]
    [(-) (- a b)]
    [(*) (* a b)]
    [(/) (quotient a b)]
    [(%) (remainder a b)]
    [(<) (if (< a b) 1 0)]
    [(=) (if (= a b) 1 0)]
    [else (error 'arithmetic "unknown operation: ~a" operation)]))

(define (execute code slot-count)
  (define memory (make-vector slot-count 0))
  (let run ([pc 0] [stack '()] [steps 0])
    (match-define (instruction operation operand) (vector-ref code pc))
    (define (continue stack [skipped 0]) (run (+ pc 1 skipped) stack (add1 steps)))
    (case operation
      [(halt) steps]
      [(push) (continue (cons operand stack))]
      [(load) (continue (cons (vector-ref memory operand) stack))]
      [(store) (vector-set! memory operand (car stack)) (continue (cdr stack))]
      [(print) (displayln (car stack)) (continue (cdr stack))]
      [(skip) (continue stack operand)]
      [(skip-unless) (continue (cdr stack) (if (zero? (car stack)) operand 0))]
      [else (continue (cons (arithmetic operation (cadr stack) (car stack)) (cddr stack)))])))

(define count-primes
  '((set n 2)
    (while (< n 150000)
      (set d 2)
      (set prime 1)
      (while (* prime (< (* d d) (+ n 1)))
        (when (= (% n d) 0) (set prime 0))
        (set d (+ d 1)))
      (set total (+ total prime))
      (set n (+ n 1)))
    (print total)))

(define sum-digits
  '((while (< n 200000)
      (set rest n)
      (while (< 0 rest)
        (set total (+ total (% rest 10)))
        (set rest (/ rest 10)))
      (set n (+ n 1)))
    (print total)))

(for ([program (list count-primes sum-digits)])
  (define-values (code slot-count) (compile-program program))
  (printf "~a instructions, ~a steps\n" (vector-length code) (execute code slot-count)))
