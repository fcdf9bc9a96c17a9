"""An image's descriptors to one vector."""
