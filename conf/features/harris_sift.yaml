# SIFT descriptors at Harris corners.
harris_sift:
  kind: harris_sift
