"""A finished run's files to figures and a page."""
