# Canny's edge map.
- kind: canny
