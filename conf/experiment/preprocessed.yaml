# @package _global_
# Image stages before the features: equalise, then blur slightly.
defaults:
  - override /preprocess: [equalize, blur]
preprocess:
  blur:
    sigma: 0.6
