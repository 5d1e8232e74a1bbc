#lang racket
;; Conway's Game of Life on an unbounded plane, kept as a set of live cells.

(struct cell (x y) #:transparent)

(define (parse-pattern rows)
  (for*/set ([y (length rows)]
             [x (string-length (list-ref rows y))]
             #:when (char=? (string-ref (list-ref rows y) x) #\#))
    (cell x y)))

(define (neighbours c)
  (for*/list ([dx '(-1 0 1)]
              [dy '(-1 0 1)]
              #:unless (and (zero? dx) (zero? dy)))
    (cell (+ (cell-x c) dx) (+ (cell-y c) dy))))

(define (neighbour-counts world)
  (define counts (make-hash))
  (for* ([c (in-set world)] [n (neighbours c)])
    (hash-update! counts n add1 0))
  counts)

(define (step world)
  (for/set ([(c n) (neighbour-counts world)]
            #:when (or (= n 3) (and (= n 2) (set-member? world c))))
    c))

(define (bounds world)
  (define xs (map cell-x (set->list world)))
  (define ys (map cell-y (set->list world)))
  (list (apply min xs) (apply min ys) (apply max xs) (apply max ys)))

(define (draw world radius)
  (for ([y (in-range (- radius) radius)])
    (displayln
     (list->string
      (for/list ([x (in-range (* -2 radius) (* 2 radius))])
        (if (set-member? world (cell x y)) #\# #\.))))))

(define (evolve name pattern generations)
  (define-values (final peak)
    (for/fold ([world (parse-pattern pattern)] [peak 0])
              ([_ generations])
      (values (step world) (max peak (set-count world)))))
  (match-define (list left top right bottom) (bounds final))
  (printf "~a: ~a cells after ~a generations (at most ~a), in a box of ~a by ~a\n"
          name (set-count final) generations peak (- right left -1) (- bottom top -1))
  final)

(define r-pentomino '(".##" "##." ".#."))
(define acorn '(".#....." "...#..." "##..###"))

(draw (evolve "R-pentomino" r-pentomino 500) 6)
(draw (evolve "acorn" acorn 500) 6)
