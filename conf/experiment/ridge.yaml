# @package _global_
# Ridge regression as a third classifier.
defaults:
  - override /classifiers: [naive_bayes, svm, ridge]
