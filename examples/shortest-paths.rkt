#lang racket
;; Dijkstra's algorithm over hilly terrain, with a binary heap in a vector.

(struct edge (to cost))
(struct queue (items size) #:mutable)

(define (make-queue) (queue (make-vector 16 #f) 0))

(define (swap! v i j)
  (let ([item (vector-ref v i)])
    (vector-set! v i (vector-ref v j))
    (vector-set! v j item)))

(define (before? v i j) (< (car (vector-ref v i)) (car (vector-ref v j))))

(define (enqueue! q priority value)
  (define size (queue-size q))
  (when (= size (vector-length (queue-items q)))
    (set-queue-items! q (vector-append (queue-items q) (make-vector size #f))))
  (define v (queue-items q))
  (vector-set! v size (cons priority value))
  (set-queue-size! q (add1 size))
  (let rise ([i size])
    (define parent (quotient (sub1 i) 2))
    (when (and (> i 0) (before? v i parent))
      (swap! v i parent)
      (rise parent))))

(define (dequeue! q)
  (define v (queue-items q))
  (define size (sub1 (queue-size q)))
  (swap! v 0 size)
  (set-queue-size! q size)
  (let sink ([i 0])
    (define left (add1 (* 2 i)))
    (define right (add1 left))
    (define child (if (and (< right size) (before? v right left)) right left))
    (when (and (< child size) (before? v child i))
      (swap! v i child)
      (sink child)))
  (vector-ref v size))

(define side 300)

(define (altitude x y) (modulo (+ (* x x 7) (* y 131) (* x y 17)) 23))

(define graph
  (for*/vector ([y side] [x side])
    (for*/list ([move '((1 . 0) (-1 . 0) (0 . 1) (0 . -1))]
                [nx (in-value (+ x (car move)))]
                [ny (in-value (+ y (cdr move)))]
                #:when (and (< -1 nx side) (< -1 ny side)))
      (edge (+ nx (* ny side)) (add1 (max 0 (- (altitude nx ny) (altitude x y))))))))

(define (dijkstra source)
  (define distances (make-vector (vector-length graph) +inf.0))
  (define previous (make-vector (vector-length graph) #f))
  (define frontier (make-queue))
  (vector-set! distances source 0)
  (enqueue! frontier 0 source)
  (do () ((zero? (queue-size frontier)) (values distances previous))
    (match-let ([(cons distance node) (dequeue! frontier)])
      (when (= distance (vector-ref distances node))
        (for ([e (in-list (vector-ref graph node))])
          (define through (+ distance (edge-cost e)))
          (when (< through (vector-ref distances (edge-to e)))
            (vector-set! distances (edge-to e) through)
            (vector-set! previous (edge-to e) node)
            (enqueue! frontier through (edge-to e))))))))

(define (path-to node previous)
  (if node (cons node (path-to (vector-ref previous node) previous)) '()))

(for ([source (in-range 0 (* side side) 4567)])
  (define-values (distances previous) (dijkstra source))
  (define farthest (argmax (λ (node) (vector-ref distances node)) (range (* side side))))
  (printf "from ~a the farthest is ~a: cost ~a in ~a steps\n"
          source farthest (vector-ref distances farthest)
          (sub1 (length (path-to farthest previous)))))
