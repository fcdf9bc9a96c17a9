# A stratified share of the images is the test set.
kind: holdout
