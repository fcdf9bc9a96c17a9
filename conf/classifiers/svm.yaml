# A one-against-rest SVM, with C chosen on validation.
svm:
  kind: svm
