# Dense SIFT on each colour channel.
color_sift:
  kind: color_sift
