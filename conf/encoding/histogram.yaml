# Count each descriptor's nearest word, in each cell of a spatial pyramid.
kind: histogram
