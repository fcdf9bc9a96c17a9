# SIFT keypoints with their descriptors.
sift:
  kind: sift
