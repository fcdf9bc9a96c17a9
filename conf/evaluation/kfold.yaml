# Each image is tested once, in one of several folds.
kind: kfold
