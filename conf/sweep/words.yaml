# @package _global_
# How many words a data set wants: bovw sweep sweep=words dataset.path=photos
sweep:
  vocabulary.size: [64, 256, 1024, 4096]
  seed: [0, 1, 2]
