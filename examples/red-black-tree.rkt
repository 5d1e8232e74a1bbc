#lang racket
;; A persistent red-black tree as an ordered map, used to tally random keys.

(struct node (colour left key value right) #:transparent)

(define empty-tree #f)

(define (balance tree)
  (match tree
    [(or (node 'black (node 'red (node 'red a xk xv b) yk yv c) zk zv d)
         (node 'black (node 'red a xk xv (node 'red b yk yv c)) zk zv d)
         (node 'black a xk xv (node 'red (node 'red b yk yv c) zk zv d))
         (node 'black a xk xv (node 'red b yk yv (node 'red c zk zv d))))
     (node 'red (node 'black a xk xv b) yk yv (node 'black c zk zv d))]
    [_ tree]))

(define (tree-set tree key value)
  (define (insert t)
    (match t
      [#f (node 'red #f key value #f)]
      [(node colour left k v right)
       (cond [(< key k) (balance (node colour (insert left) k v right))]
             [(> key k) (balance (node colour left k v (insert right)))]
             [else (node colour left key value right)])]))
  (struct-copy node (insert tree) [colour 'black]))

(define (tree-ref tree key [default #f])
  (cond [(not tree) default]
        [(< key (node-key tree)) (tree-ref (node-left tree) key default)]
        [(> key (node-key tree)) (tree-ref (node-right tree) key default)]
        [else (node-value tree)]))

(define (tree-fold f seed tree)
  (match tree
    [#f seed]
    [(node _ left key value right)
     (tree-fold f (f key value (tree-fold f seed right)) left)]))

(define (tree->list tree)
  (tree-fold (λ (key value rest) (cons (cons key value) rest)) '() tree))

(define (height tree)
  (if tree (add1 (max (height (node-left tree)) (height (node-right tree)))) 0))

(define (black-height tree)
  (match tree
    [#f 1]
    [(node colour left _ _ right)
     (define below (black-height left))
     (unless (= below (black-height right))
       (error 'black-height "the tree is out of balance"))
     (if (eq? colour 'black) (add1 below) below)]))

(define (random-keys count limit)
  (for/fold ([keys '()] [state 1] #:result keys) ([_ count])
    (values (cons (modulo state limit) keys) (modulo (* state 48271) 2147483647))))

(define (tally keys)
  (for/fold ([tree empty-tree]) ([key keys])
    (tree-set tree key (add1 (tree-ref tree key 0)))))

(for ([limit '(100 10000 1000000)])
  (define tree (tally (random-keys 250000 limit)))
  (define entries (tree->list tree))
  (printf "~a keys, height ~a, black height ~a, commonest ~a\n"
          (length entries) (height tree) (black-height tree) (argmax cdr entries)))
