"""Files and overrides to a checked `Config`. Hydra composes them, and no other package knows it."""
