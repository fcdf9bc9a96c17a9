# What `bovw run` chooses in each group. Every other default stands in the dataclass of its stage:
# `bovw run --cfg job` prints them all, and docs/configuration.md explains them.
defaults:
  - dataset: demo
  - preprocess: none
  - features: [dense_sift]
  - reduce: pca
  - vocabulary: null  # It follows from the encoding.
  - encoding: histogram
  - classifiers: [naive_bayes, svm]
  - evaluation: auto
  - compute: local
  - experiment: null
  - _self_
