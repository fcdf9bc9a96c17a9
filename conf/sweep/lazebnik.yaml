# @package _global_
# The table of Lazebnik, Schmid and Ponce (CVPR 2006): bovw sweep sweep=lazebnik dataset=scene15
defaults:
  - override /experiment: lazebnik
sweep:
  vocabulary.size: [200, 400]
  encoding.levels: [0, 1, 2, 3]
