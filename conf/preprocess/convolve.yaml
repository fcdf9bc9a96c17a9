# Convolution with a kernel of your own.
- kind: convolve
