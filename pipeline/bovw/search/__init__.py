"""Finding near-duplicates (related pictures): sketches, candidate pairs, and a geometric check."""
