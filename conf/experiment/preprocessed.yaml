# @package _global_
# Image stages before the features: equalise, then blur slightly.
preprocess:
  - equalize
  - blur: {sigma: 0.6}
