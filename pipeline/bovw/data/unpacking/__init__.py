"""Downloads, archives and arrays to image files in the cache."""
