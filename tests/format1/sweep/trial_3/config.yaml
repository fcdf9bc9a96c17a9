dataset:
  max_size: 480
  min_size: 192
  path: ../../images
  name: null
  archive: null
preprocess: []
features:
  dense_sift:
    kind: dense_sift
    step: 8
    bin_size: 4
    scales:
    - 1.0
    - 0.707
    - 0.5
    - 0.354
    - 0.25
    mirror: false
    rotations: 1
    blur: 0.0
    flat: 0.005
    root: true
reduce:
  kind: pca
  size: 8
  whiten: true
vocabulary:
  kind: kmeans
  size: 8
  samples: null
  minor_size: null
  start: k-means++
  algorithm: minibatch
  passes: 3
  max_iterations: 300
encoding:
  kind: histogram
  grids:
  - 1x1
  - 3x1
  - 2x2
  - 4x4
  levels: null
  position: 0.0
  scale: 0.2
  blend: false
  tfidf: false
  norm: l1
classifiers:
  naive_bayes:
    kind: naive_bayes
    variant: null
    smoothing: null
  svm:
    kind: svm
    kernel: null
    gamma: 1.0
    C: null
    solver: null
evaluation:
  kind: holdout
  test_fraction: 0.25
  train_per_class: 30
  max_test_per_class: null
  repeats: 1
  folds: 5
  inner_folds: 3
  splits: null
compute:
  kind: local
  workers: null
  memory_gb: 3.0
  gram_rows: 6000
cache:
  dir: null
  max_gb: 10.0
seed: 0
report: false
