# @package _global_
# The default's word histogram with fewer descriptors and words, for quick trials and large data sets.
features:
  dense_sift:
    scales: [1, 0.5]
reduce:
  size: 18
vocabulary:
  size: 384
  samples: 40000
