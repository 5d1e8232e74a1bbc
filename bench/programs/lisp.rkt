#lang racket
;; An interpreter for a small Lisp, with closures and association lists for environments.

(struct closure (parameters body environment))

(define globals
  (make-hasheq
   (list (cons '+ +) (cons '- -) (cons '* *) (cons '< <) (cons '= =) (cons 'remainder remainder)
         (cons 'cons cons) (cons 'car car) (cons 'cdr cdr) (cons 'null? null?) (cons 'not not))))

(define (lookup name environment)
  (cond [(assq name environment) => cdr]
        [else (hash-ref globals name (λ () (error 'lookup "unbound variable: ~a" name)))]))

(define (extend environment names values)
  (append (map cons names values) environment))

(define (evaluate expression environment)
  (match expression
    [(? symbol? name) (lookup name environment)]
    [(or (? number?) (? boolean?)) expression]
    [`(quote ,datum) datum]
    [`(if ,test ,then ,otherwise)
     (evaluate (if (evaluate test environment) then otherwise) environment)]
    [`(lambda ,parameters ,body) (closure parameters body environment)]
    [`(let ([,names ,inits] ...) ,body)
     (evaluate body (extend environment names (evaluate-all inits environment)))]
    [`(,operator . ,operands)
     (call (evaluate operator environment) (evaluate-all operands environment))]))

(define (evaluate-all expressions environment)
  (map (λ (expression) (evaluate expression environment)) expressions))

(define (call procedure arguments)
  (match procedure
    [(closure parameters body environment)
     (evaluate body (extend environment parameters arguments))]
    [(? procedure?) (apply procedure arguments)]
    [_ (error 'call "not a procedure: ~a" procedure)]))

(define (run program)
  (for ([form program])
    (match form
      [`(define (,name . ,parameters) ,body)
       (hash-set! globals name (closure parameters body '()))]
      [_ (printf "~s => ~s\n" form (evaluate form '()))])))

(run
 '((define (fib n) (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2)))))
   (define (tak x y z)
     (if (< y x) (tak (tak (- x 1) y z) (tak (- y 1) z x) (tak (- z 1) x y)) z))
   (define (from-to low high) (if (< high low) '() (cons low (from-to (+ low 1) high))))
   (define (keep wanted? items)
     (if (null? items)
         '()
         (let ([head (car items)] [tail (keep wanted? (cdr items))])
           (if (wanted? head) (cons head tail) tail))))
   (define (sieve items)
     (if (null? items)
         '()
         (let ([prime (car items)])
           (cons prime (sieve (keep (lambda (n) (not (= 0 (remainder n prime)))) (cdr items)))))))
   (define (fold f seed items) (if (null? items) seed (fold f (f seed (car items)) (cdr items))))
   (fib 30)
   (tak 21 14 7)
   (fold + 0 (sieve (from-to 2 5000)))))
