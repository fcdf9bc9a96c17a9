# @package _global_
# For microscope and aerial images, which have no up and no layout: one cell, no position, and each image
# described turned and mirrored.
defaults:
  - override /features: []
  - override /encoding: fisher
features:
  dense_sift:
    kind: dense_sift
    step: 12
    scales: [1, 0.707, 0.5]
    flat: 0.008
    mirror: true
    rotations: 4
  binary_patterns:
    kind: binary_patterns
    step: 9
    scales: [1, 0.707, 0.5]
    rotations: 4
  filter_bank:
    kind: filter_bank
  color_patches:
    kind: color_patches
    only: colour
    step: 8
    scales: [1, 0.5]
    side: 3
    flat: 0.06
    rotations: 4
  color_stats:
    kind: color_stats
    only: colour
    step: 4
    scales: [0.5, 0.25]
    rotations: 4
  patches:
    kind: patches
    only: grey
    step: 8
    rotations: 4
reduce:
  size: 45
vocabulary:
  size: 48
  samples: 20000
encoding:
  grids: [1x1]
  position: 0
classifiers:
  naive_bayes:
    smoothing: 1
