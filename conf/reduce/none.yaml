# Keep descriptors at their full length.
kind: none
