# @package _global_
# Ridge regression as a third classifier.
classifiers: [naive_bayes, svm, ridge]
