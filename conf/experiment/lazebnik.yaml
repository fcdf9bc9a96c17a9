# @package _global_
# The spatial pyramid of Lazebnik, Schmid and Ponce (CVPR 2006), with their protocol for Scene-15.
# For Caltech-101, add evaluation.train_per_class=30 evaluation.max_test_per_class=50.
defaults:
  - override /features: [dense_sift]
  - override /reduce: none
  - override /evaluation: per_class
features:
  dense_sift:
    step: 8
    bin_size: 4
    scales: [1]
    root: false
vocabulary:
  size: 200
  algorithm: lloyd
  max_iterations: 50
encoding:
  levels: 2
  scale: 0
  blend: false
classifiers:
  svm:
    kernel: intersection
    solver: libsvm
    whiten: false
evaluation:
  train_per_class: 100
  repeats: 10
  pool: true
  duplicates: exact
