"""Descriptors on a regular grid."""
