# Gaussian blur.
- kind: blur
