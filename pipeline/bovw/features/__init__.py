"""An image to its local descriptors; two sets of descriptors to matches."""
