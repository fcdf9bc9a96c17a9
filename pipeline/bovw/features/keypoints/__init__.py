"""Descriptors at detected points: SIFT and Harris corners, and matching them."""
