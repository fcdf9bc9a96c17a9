"""A user's own stages and feature kinds: loading them, and telling when their code has changed."""
