# Statistics of an image's straight lines. It needs no vocabulary.
hough_lines:
  kind: hough_lines
