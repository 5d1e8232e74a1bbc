#lang racket
;; Writes src/normalize/racket-names.def: the names that Racket's usual libraries provide.

(define libraries
  '(racket racket/fixnum racket/flonum racket/generator racket/hash racket/random
    racket/unsafe/ops))

(define (provided library)
  (dynamic-require library (void))
  (define-values (variables forms) (module->exports library))
  (for*/list ([phase (append variables forms)] #:when (eqv? (car phase) 0) [name (cdr phase)])
    (symbol->string (car name))))

(displayln "// Racket's names, each between spaces. Made by scripts/racket-names.rkt.")
(for/fold ([line " "] #:result (writeln line))
          ([name (sort (remove-duplicates (append-map provided libraries)) string<?)])
  (define full? (> (+ (string-length line) (string-length name)) 96))
  (when full? (writeln line))
  (string-append (if full? "" line) name " "))
