#lang racket
;; Solves one dense linear system twice: by Gaussian elimination and by Jacobi iteration.

(define (build-matrix rows columns entry)
  (build-vector rows (λ (i) (build-vector columns (λ (j) (entry i j))))))

(define (matrix-ref m i j) (vector-ref (vector-ref m i) j))

(define (dot u v)
  (for/sum ([a (in-vector u)] [b (in-vector v)])
    (* a b)))

(define (matrix*vector m v)
  (vector-map (λ (row) (dot row v)) m))

(define (distance u v)
  (for/fold ([worst 0.0]) ([a u] [b v])
    (max worst (abs (- a b)))))

(define (swap-rows! m i j)
  (define row (vector-ref m i))
  (vector-set! m i (vector-ref m j))
  (vector-set! m j row))

(define (eliminate! m column)
  (define n (vector-length m))
  (swap-rows! m column (argmax (λ (i) (abs (matrix-ref m i column))) (range column n)))
  (define pivot (vector-ref m column))
  (for ([i (in-range (add1 column) n)])
    (define row (vector-ref m i))
    (define factor (/ (vector-ref row column) (vector-ref pivot column)))
    (for ([j (in-range column (add1 n))])
      (vector-set! row j (- (vector-ref row j) (* factor (vector-ref pivot j)))))))

(define (gauss a b)
  (define n (vector-length a))
  (define m (vector-map (λ (row rhs) (vector-append row (vector rhs))) a b))
  (for ([column n]) (eliminate! m column))
  (define x (make-vector n 0.0))
  (for ([i (in-range (sub1 n) -1 -1)])
    (define known
      (for/sum ([j (in-range (add1 i) n)])
        (* (matrix-ref m i j) (vector-ref x j))))
    (vector-set! x i (/ (- (matrix-ref m i n) known) (matrix-ref m i i))))
  x)

(define (jacobi a b #:tolerance [tolerance 1e-12])
  (let iterate ([x (make-vector (vector-length b) 0.0)] [steps 1])
    (define next
      (for/vector ([row a] [rhs b] [old x] [i (in-naturals)])
        (+ old (/ (- rhs (dot row x)) (vector-ref row i)))))
    (if (< (distance x next) tolerance)
        (values next steps)
        (iterate next (add1 steps)))))

(define size 500)
(define a (build-matrix size size (λ (i j) (if (= i j) 13.0 (/ 1.0 (+ 1 (abs (- i j))))))))
(define truth (build-vector size (λ (i) (- (modulo (* i i) 17) 8.0))))
(define b (matrix*vector a truth))

(printf "elimination is off by ~a\n" (distance (gauss a b) truth))
(define-values (estimate steps) (jacobi a b))
(printf "Jacobi is off by ~a after ~a steps\n" (distance estimate truth) steps)
