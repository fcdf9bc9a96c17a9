"""Matrices to fitted estimators."""
