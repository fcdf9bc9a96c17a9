"""The fitted chain from a picture to a label: predict, explain, save, load."""
