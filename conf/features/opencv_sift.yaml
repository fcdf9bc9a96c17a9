# OpenCV's SIFT, as a baseline.
opencv_sift:
  kind: opencv_sift
