# @package _global_
# One Fisher vector of grey SIFT: most of what `accurate` gains, in a quarter of its time.
features:
  dense_sift:
    bin_size: 8
    scales: [2, 1.414, 1, 0.707, 0.5, 0.354, 0.25]
vocabulary:
  size: 160
  samples: 100000
encoding:
  kind: fisher
