#lang racket
;; Strongly connected components, degrees of separation and PageRank of a made-up web.

(define page-count 40000)
(define pages (range page-count))

(define (scramble n) (modulo (* (+ n 17) (+ n 17) 48271) 1000003))

(define links
  (for/hash ([page pages])
    (values page
            (remove-duplicates
             (for/list ([k (in-range (add1 (modulo (scramble page) 4)))])
               (modulo (scramble (+ (* 5 page) k)) page-count))))))

(define (successors graph page) (hash-ref graph page '()))

(define (transpose graph)
  (for*/fold ([reversed (hash)]) ([from pages] [to (successors graph from)])
    (hash-update reversed to (λ (sources) (cons from sources)) '())))

;; Adds what can be reached from the page to `order`, the last to finish first.
(define (visit graph page seen order)
  (cond [(set-member? seen page) order]
        [else
         (set-add! seen page)
         (cons page (foldl (λ (next order) (visit graph next seen order))
                           order
                           (successors graph page)))]))

(define (components graph)
  (define seen (mutable-set))
  (define order (foldl (λ (page order) (visit graph page seen order)) '() pages))
  (define reversed (transpose graph))
  (define assigned (mutable-set))
  (filter pair? (map (λ (page) (visit reversed page assigned '())) order)))

(define (layer-sizes graph start)
  (let spread ([frontier (list start)] [seen (set start)])
    (if (empty? frontier)
        '()
        (let-values ([(next seen)
                      (for*/fold ([next '()] [seen seen])
                                 ([page frontier]
                                  [to (successors graph page)]
                                  #:unless (set-member? seen to))
                        (values (cons to next) (set-add seen to)))])
          (cons (length frontier) (spread next seen))))))

(define (page-rank graph rounds [damping 0.85])
  (for/fold ([ranks (make-vector page-count (/ 1.0 page-count))]) ([_ rounds])
    (define next (make-vector page-count (/ (- 1.0 damping) page-count)))
    (for ([page pages] [rank ranks])
      (define targets (successors graph page))
      (define share (/ (* damping rank) (length targets)))
      (for ([to targets])
        (vector-set! next to (+ (vector-ref next to) share))))
    next))

(define sizes (sort (map length (components links)) >))
(printf "~a components; the largest have ~a pages\n" (length sizes) (take sizes 3))

(for ([start '(0 1 2 3 4 5)])
  (define layers (layer-sizes links start))
  (printf "page ~a reaches ~a pages in ~a clicks\n" start (apply + layers) (sub1 (length layers))))

(define ranks (page-rank links 50))
(for ([page (take (sort pages > #:key (λ (page) (vector-ref ranks page))) 5)])
  (printf "page ~a has rank ~a\n" page (real->decimal-string (vector-ref ranks page) 8)))
