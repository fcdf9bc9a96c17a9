# The data set's own train, val and test parts.
kind: given
