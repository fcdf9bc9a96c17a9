# One colour histogram an image, as a baseline. It needs no vocabulary.
color_histogram:
  kind: color_histogram
