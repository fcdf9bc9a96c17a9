"""Kernel matrices, and explicit feature maps that stand in for them."""
