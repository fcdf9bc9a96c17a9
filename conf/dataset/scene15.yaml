# Fifteen kinds of scene. Downloaded on first use, unless dataset.archive names a copy.
name: scene15
