# @package _global_
# Textons: words of Gaussian, derivative and LoG responses.
defaults:
  - override /features: [filter_bank]
vocabulary:
  size: 400
encoding:
  grids: [1x1, 3x1]
