"""Files, bytes and arrays to pictures."""
