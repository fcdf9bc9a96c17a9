"""Label tables and tables of numbers, as people save them."""
