# Project descriptors onto their leading principal components.
kind: pca
