"""Training, validation and test sets, and cross-validation folds."""
