# @package _global_
# For microscope and aerial images, which have no up and no layout: one cell, no position, and each image
# described in eight rotations.
defaults:
  - override /features: []
  - override /encoding: fisher
features:
  dense_sift:
    kind: dense_sift
    step: 12
    bin_size: 6
    scales: [1.414, 1, 0.707, 0.5]
    rotations: 8
  ridge_sift:
    kind: ridge_sift
    step: 12
    bin_size: 6
    scales: [1, 0.707, 0.5]
    rotations: 8
    blur: 0.9
  binary_patterns:
    kind: binary_patterns
    step: 12
    scales: [1, 0.707, 0.5]
    rotations: 4
  color_stats:
    kind: color_stats
    step: 8
    scales: [1, 0.5]
    rotations: 4
vocabulary:
  size: 128
encoding:
  grids: [1x1]
  position: 0
  blend: true
