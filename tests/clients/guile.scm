;; Threads, inline free lists, weak tables, guardians and deep VM stacks.
(use-modules (ice-9 threads) (srfi srfi-1))

(define (show label value)
  (format #t "~a: ~a~%" label value))

;; Floats come from the pointer-free lists that only Guile's mark procedure keeps alive.
(define (sum-through-garbage seed)
  (let ((kept (map exact->inexact (iota 5000 seed))))
    (do ((round 0 (+ round 1)))
        ((= round 100))
      (set! kept (map sqrt (map * kept kept)))
      (map number->string (iota 1000)))
    (inexact->exact (fold + 0 kept))))

(show "sums"
      (map join-thread
           (map (lambda (seed) (call-with-new-thread (lambda () (sum-through-garbage seed))))
                (iota 4))))

(define (build-deeply depth)
  (if (zero? depth)
      (begin (gc) '())
      (let ((box (vector depth)))
        (cons box (build-deeply (- depth 1))))))

(show "deep stack" (fold (lambda (box sum) (+ sum (vector-ref box 0))) 0 (build-deeply 50000)))

(define table (make-weak-key-hash-table))
(define guardian (make-guardian))
(define keys
  (filter-map (lambda (number)
                (let ((key (list number)))
                  (hashq-set! table key (number->string number))
                  (guardian (vector number))
                  (and (zero? (modulo number 10)) key)))
              (iota 5000)))

(define (returns-at-least? wanted tries)
  (cond ((<= wanted 0) #t)
        ((guardian) (returns-at-least? (- wanted 1) tries))
        ((zero? tries) #f)
        (else (gc) (usleep 10000) (returns-at-least? wanted (- tries 1)))))

(gc)
(show "guardian returns the dead" (returns-at-least? 4500 500))
(show "dead keys vanish" (< (length (hash-map->list cons table)) 1000))
(show "live keys stay"
      (every (lambda (key) (equal? (hashq-ref table key) (number->string (car key)))) keys))
(show "collected often" (> (assq-ref (gc-stats) 'gc-times) 5))
