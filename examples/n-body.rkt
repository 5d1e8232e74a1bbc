#lang racket
;; A cluster of bodies under gravity, integrated by the leapfrog method.

(struct vec (x y z) #:transparent)
(struct body (mass [position #:mutable] [velocity #:mutable]))

(define zero (vec 0.0 0.0 0.0))

(define (v+ a b)
  (vec (+ (vec-x a) (vec-x b)) (+ (vec-y a) (vec-y b)) (+ (vec-z a) (vec-z b))))

(define (v* k a)
  (vec (* k (vec-x a)) (* k (vec-y a)) (* k (vec-z a))))

(define (v- a b) (v+ a (v* -1.0 b)))

(define (norm-squared a)
  (+ (sqr (vec-x a)) (sqr (vec-y a)) (sqr (vec-z a))))

(define softening 0.05)

(define (separation a b)
  (sqrt (+ softening (norm-squared (v- (body-position a) (body-position b))))))

(define (make-cluster count)
  (for/list ([i (in-range 1 (add1 count))])
    (define x (- (/ (modulo (* i 37) 101) 25.0) 2.0))
    (define y (- (/ (modulo (* i 53) 103) 25.0) 2.0))
    (define z (- (/ (modulo (* i 71) 107) 100.0) 0.5))
    (body (/ (+ 1.0 (modulo i 3)) count) (vec x y z) (vec (* -0.3 y) (* 0.3 x) 0.0))))

(define (acceleration b bodies)
  (for/fold ([total zero]) ([other bodies] #:unless (eq? other b))
    (define r (separation b other))
    (v+ total (v* (/ (body-mass other) (* r r r))
                  (v- (body-position other) (body-position b))))))

(define (drift! bodies dt)
  (for ([b bodies])
    (set-body-position! b (v+ (body-position b) (v* dt (body-velocity b))))))

(define (step! bodies dt)
  (drift! bodies (/ dt 2))
  (for ([b bodies])
    (set-body-velocity! b (v+ (body-velocity b) (v* dt (acceleration b bodies)))))
  (drift! bodies (/ dt 2)))

(define (energy bodies)
  (match bodies
    ['() 0.0]
    [(cons b others)
     (+ (* 0.5 (body-mass b) (norm-squared (body-velocity b)))
        (for/sum ([other others])
          (- (/ (* (body-mass b) (body-mass other)) (separation b other))))
        (energy others))]))

(define cluster (make-cluster 40))

(for ([epoch (in-range 5)])
  (printf "epoch ~a: energy ~a\n" epoch (real->decimal-string (energy cluster) 9))
  (for ([_ (in-range 1000)])
    (step! cluster 0.002)))

(displayln (body-position (first cluster)))
