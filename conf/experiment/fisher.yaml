# @package _global_
# Small Fisher vectors of edges and colours or, for grey images, of edges, ridges and raw patches.
defaults:
  - override /features: []
  - override /encoding: fisher
features:
  dense_sift:
    kind: dense_sift
    scales: [1, 0.5, 0.25]
    flat: 0.008
  color_patches:
    kind: color_patches
    only: colour
    step: 6
    scales: [1, 0.5]
    side: 3
    flat: 0.06
  color_stats:
    kind: color_stats
    only: colour
    step: 4
    scales: [0.5, 0.25]
  mirrored_sift:
    kind: dense_sift
    only: grey
    bin_size: 8
    mirror: true
    blur: 0.6
  coarse_ridges:
    kind: ridge_sift
    only: grey
    step: 4
    scales: [0.707, 0.5, 0.354, 0.25, 0.177]
    blur: 0.7
  patches:
    kind: patches
    only: grey
    mirror: true
reduce:
  size: 45
vocabulary:
  size: 24
  samples: 10000
  max_iterations: 8
classifiers:
  naive_bayes:
    smoothing: 1
