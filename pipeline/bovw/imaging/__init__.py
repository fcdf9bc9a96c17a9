"""Files to arrays; arrays to arrays, corners and lines."""
