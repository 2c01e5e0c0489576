;; Tagged list pointers, bignums, hash tables, threads, weak pointers and finalizers.

(defun sum-through-garbage (seed)
  (let ((table (make-hash-table :test #'equal))
        (kept (loop for n from seed repeat 2000 collect (expt 2 (+ 64 (mod n 8))))))
    (dotimes (round 200)
      (setf kept (mapcar #'1+ kept))
      (setf (gethash (princ-to-string (mod round 50)) table)
            (make-list 4000 :initial-element round)))
    (+ (mod (reduce #'+ kept) 1000003)
       (loop for list being the hash-values of table sum (reduce #'+ list)))))

(format t "sums: ~a~%"
        (mapcar #'mp:process-join
                (loop for seed below 3
                      collect (mp:process-run-function 'worker #'sum-through-garbage seed))))

(defvar *deaths* 0)
(defvar *kept* (loop for n below 100 collect (vector n)))
(defvar *strong* (mapcar #'ext:make-weak-pointer *kept*))
(defvar *weak* (loop for n below 1000 collect (ext:make-weak-pointer (vector n))))

(defun count-death (object)
  (declare (ignore object))
  (incf *deaths*))

(dotimes (n 1000)
  (ext:set-finalizer (vector n) #'count-death))
(dotimes (n 4)
  (ext:gc t))

(format t "live pointers stay: ~a~%" (every #'eq *kept* (mapcar #'ext:weak-pointer-value *strong*)))
(format t "dead pointers vanish: ~a~%" (< (count-if #'ext:weak-pointer-value *weak*) 100))
(format t "finalizers run: ~a~%" (<= 900 *deaths* 1000))
