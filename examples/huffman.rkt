#lang racket
;; Huffman coding: builds the tree for a text, packs the text into bytes, and unpacks it again.

(struct tree-leaf (weight symbol))
(struct tree-fork (weight left right))

(define (weight tree)
  (if (tree-leaf? tree) (tree-leaf-weight tree) (tree-fork-weight tree)))

(define (count-characters text)
  (for/fold ([counts (hash)]) ([c text])
    (hash-update counts c add1 0)))

(define (insert tree forest)
  (cond [(or (empty? forest) (< (weight tree) (weight (first forest)))) (cons tree forest)]
        [else (cons (first forest) (insert tree (rest forest)))]))

(define (build-tree counts)
  (define leaves
    (for/list ([c (sort (hash-keys counts) char<?)])
      (tree-leaf (hash-ref counts c) c)))
  (let combine ([forest (sort leaves < #:key weight)])
    (match forest
      [(list tree) tree]
      [(list a b others ...)
       (combine (insert (tree-fork (+ (weight a) (weight b)) a b) others))])))

(define (code-table tree [path '()])
  (match tree
    [(tree-leaf _ symbol) (list (cons symbol (reverse path)))]
    [(tree-fork _ left right)
     (append (code-table left (cons 0 path)) (code-table right (cons 1 path)))]))

(define (encode text tree)
  (define codes (make-hash (code-table tree)))
  (append-map (λ (c) (hash-ref codes c)) (string->list text)))

(define (pack bits)
  (define packed (make-bytes (quotient (+ (length bits) 7) 8) 0))
  (for ([bit bits] [i (in-naturals)])
    (define-values (index offset) (quotient/remainder i 8))
    (bytes-set! packed index (bitwise-ior (bytes-ref packed index) (arithmetic-shift bit offset))))
  packed)

(define (decode packed tree)
  (define (bit-set? i) (bitwise-bit-set? (bytes-ref packed (quotient i 8)) (remainder i 8)))
  (let walk ([at tree] [i 0] [left (weight tree)] [decoded '()])
    (cond [(zero? left) (list->string (reverse decoded))]
          [(tree-leaf? at) (walk tree i (sub1 left) (cons (tree-leaf-symbol at) decoded))]
          [(bit-set? i) (walk (tree-fork-right at) (add1 i) left decoded)]
          [else (walk (tree-fork-left at) (add1 i) left decoded)])))

(define (verse n)
  (format "~a green bottles standing on the wall; if one should fall, there'd be ~a.\n" n (sub1 n)))

(for ([verses '(10 1000 4000 8000)])
  (define text (string-append* (map verse (range verses 0 -1))))
  (define tree (build-tree (count-characters text)))
  (define packed (pack (encode text tree)))
  (printf "~a characters in ~a bytes; longest code ~a bits; round trip ~a\n"
          (string-length text)
          (bytes-length packed)
          (apply max (map (compose length cdr) (code-table tree)))
          (if (string=? (decode packed tree) text) "ok" "failed")))
