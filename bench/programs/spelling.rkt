#lang racket
;; Suggests corrections for misspelt words, by edit distance and longest common subsequence.

(define (edit-distance a b)
  (define width (string-length b))
  (define last-row
    (for/fold ([above (build-vector (add1 width) values)])
              ([ca (in-string a)] [i (in-naturals 1)])
      (define row (make-vector (add1 width) i))
      (for ([cb (in-string b)] [j (in-naturals 1)])
        (vector-set! row j
                     (min (add1 (vector-ref above j))
                          (add1 (vector-ref row (sub1 j)))
                          (+ (vector-ref above (sub1 j)) (if (char=? ca cb) 0 1)))))
      row))
  (vector-ref last-row width))

(define (common-subsequence a b)
  (define memo (make-hash))
  (define (longest i j)
    (cond [(or (= i (string-length a)) (= j (string-length b))) '()]
          [(char=? (string-ref a i) (string-ref b j))
           (cons (string-ref a i) (longest (add1 i) (add1 j)))]
          [else
           (hash-ref! memo (cons i j)
                      (λ () (argmax length (list (longest (add1 i) j) (longest i (add1 j))))))]))
  (list->string (longest 0 0)))

(define prefixes '("" "un" "re" "over" "mis" "pre" "inter" "under" "out" "counter"))
(define stems
  '("work" "load" "read" "print" "form" "count" "test" "build" "play" "view" "think" "paint"
    "cook" "lock" "match" "pack" "plant" "report" "stand" "turn"))
(define suffixes '("" "s" "ed" "ing" "er" "ers" "able" "ment"))

(define dictionary
  (for*/list ([prefix prefixes] [stem stems] [suffix suffixes])
    (string-append prefix stem suffix)))

(define (misspell word n)
  (define at (modulo n (sub1 (string-length word))))
  (define before (substring word 0 at))
  (define letter (string (integer->char (+ (char->integer #\a) (modulo n 26)))))
  (case (modulo n 4)
    [(0) (string-append before (substring word (add1 at)))]
    [(1) (string-append before letter (substring word at))]
    [(2) (string-append before letter (substring word (add1 at)))]
    [else (string-append before
                         (string (string-ref word (add1 at)) (string-ref word at))
                         (substring word (+ at 2)))]))

(define (suggest word)
  (argmin (λ (candidate) (edit-distance word candidate)) dictionary))

(define trials
  (for/list ([word dictionary] [n (in-naturals)] #:when (zero? (modulo n 5)))
    (define typo (misspell word n))
    (list word typo (suggest typo))))

(define-values (right wrong)
  (partition (λ (trial) (string=? (first trial) (third trial))) trials))

(printf "~a of ~a corrected\n" (length right) (length trials))
(for ([trial wrong] [_ 8])
  (match-define (list word typo guess) trial)
  (printf "~s was ~s, not ~s; they share ~s\n" typo word guess (common-subsequence word guess)))
