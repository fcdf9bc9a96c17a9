# What `bovw run` chooses in each group. Every other default stands in the dataclass of its stage, and so in the
# structured configs: `bovw run --cfg job` prints them all, and docs/configuration.md explains them.
defaults:
  - bovw_schema
  - dataset: demo
  - preprocess: []
  - features: [dense_sift, color]
  - reduce: pca
  - vocabulary: auto
  - encoding: histogram
  - classifiers: [naive_bayes, svm]
  - evaluation: auto
  - compute: local
  - experiment: null
  - sweep: null
  - _self_

hydra:
  job:
    name: bovw
