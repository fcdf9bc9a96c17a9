# Dense SIFT of second derivatives, which sees lines and spots.
ridge_sift:
  kind: ridge_sift
