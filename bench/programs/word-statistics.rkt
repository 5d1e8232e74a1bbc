#lang racket
;; Makes up a book, then reports its commonest words, pairs of words and anagrams.

(define seed 7)
(define (next-random limit)
  (set! seed (modulo (+ (* seed 1103515245) 12345) 2147483648))
  (modulo (quotient seed 256) limit))

(define syllables #("ta" "ne" "ri" "so" "lu" "at" "en" "ir" "mo" "ka" "the" "pli"))

(define (make-word)
  (apply string-append
         (for/list ([_ (add1 (next-random 4))])
           (vector-ref syllables (next-random (vector-length syllables))))))

(define (make-sentence)
  (define words (build-list (+ 4 (next-random 9)) (λ (_) (make-word))))
  (string-append (string-join (cons (string-titlecase (first words)) (rest words)) " ")
                 (if (zero? (next-random 5)) "?" ".")))

(define book
  (with-output-to-string
    (λ ()
      (for ([_ 25000])
        (displayln (make-sentence))))))

(define (clean word)
  (list->string (filter char-alphabetic? (string->list (string-downcase word)))))

(define (frequencies items)
  (define table (make-hash))
  (for ([item items])
    (hash-update! table item add1 0))
  table)

(define (commonest table n)
  (take (sort (hash->list table)
              (λ (a b)
                (or (> (cdr a) (cdr b))
                    (and (= (cdr a) (cdr b)) (string<? (car a) (car b))))))
        n))

(define (show-table title entries)
  (displayln title)
  (for ([entry entries] [place (in-naturals 1)])
    (printf "~a. ~a ~a\n" place (~a (car entry) #:min-width 16) (cdr entry))))

(define lines (string-split book "\n"))
(define words (map clean (append-map string-split lines)))
(define word-counts (frequencies words))

(printf "~a lines, ~a of them questions\n"
        (length lines) (count (λ (line) (string-suffix? line "?")) lines))
(printf "~a words, ~a different\n" (length words) (hash-count word-counts))
(show-table "Words" (commonest word-counts 5))
(show-table "Pairs"
            (commonest (frequencies (for/list ([a words] [b (rest words)]) (format "~a ~a" a b)))
                       5))

(define (signature word) (list->string (sort (string->list word) char<?)))
(define families (group-by signature (sort (hash-keys word-counts) string<?)))
(printf "Largest family of anagrams: ~a words\n" (length (argmax length families)))
