# @package _global_
# One Fisher vector of grey SIFT: most of what `accurate` gains, in a quarter of its time.
defaults:
  - override /encoding: fisher
features:
  dense_sift:
    step: 9
    bin_size: 9
    scales: [2.4, 1.7, 1.2, 0.85, 0.6, 0.42, 0.3, 0.21]
vocabulary:
  size: 208
  samples: 100000
