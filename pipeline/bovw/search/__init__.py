"""Finding the pictures that show one view: sketches, candidate pairs, and a geometric check."""
