"""Matrices, their products and principal components."""
