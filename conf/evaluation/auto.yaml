# The data set's own split if it has one, and else a holdout.
kind: auto
