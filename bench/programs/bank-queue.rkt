#lang racket
;; A discrete-event simulation of a bank: how long do customers wait for a teller?

(struct event (time kind))

;; The agenda is a leftist heap of events, or #f.
(struct heap (rank top left right))

(define (rank h) (if h (heap-rank h) 0))

(define (join top a b)
  (if (>= (rank a) (rank b))
      (heap (add1 (rank b)) top a b)
      (heap (add1 (rank a)) top b a)))

(define (merge a b)
  (cond [(not a) b]
        [(not b) a]
        [(<= (event-time (heap-top a)) (event-time (heap-top b)))
         (join (heap-top a) (heap-left a) (merge (heap-right a) b))]
        [else (merge b a)]))

(define (make-generator seed)
  (λ ()
    (set! seed (modulo (* seed 48271) 2147483647))
    (/ seed 2147483647.0)))

(define (simulate tellers customers)
  (define uniform (make-generator 2024))
  (define agenda #f)
  (define front '())
  (define back '())
  (define idle tellers)
  (define arrived 0)
  (define waits '())

  (define (schedule! time kind)
    (set! agenda (merge agenda (heap 1 (event time kind) #f #f))))

  (define (serve-next! now)
    (when (null? front)
      (set! front (reverse back))
      (set! back '()))
    (when (and (positive? idle) (pair? front))
      (set! waits (cons (- now (first front)) waits))
      (set! front (rest front))
      (set! idle (sub1 idle))
      (schedule! (+ now 5.0 (* 30.0 (uniform))) 'departure)))

  (schedule! 0.0 'arrival)
  (let loop ()
    (when agenda
      (match-define (event now kind) (heap-top agenda))
      (set! agenda (merge (heap-left agenda) (heap-right agenda)))
      (case kind
        [(arrival)
         (set! back (cons now back))
         (set! arrived (add1 arrived))
         (when (< arrived customers)
           (schedule! (+ now (* 2.0 (uniform))) 'arrival))]
        [(departure) (set! idle (add1 idle))])
      (serve-next! now)
      (loop)))
  waits)

(for ([tellers (in-range 21 26)])
  (define waits (simulate tellers 300000))
  (printf "~a tellers: mean wait ~a, longest ~a, ~a served at once\n"
          tellers
          (real->decimal-string (/ (apply + waits) (length waits)) 4)
          (real->decimal-string (apply max waits) 2)
          (count zero? waits)))
