"""Our learning methods behind scikit-learn's estimator API. Runs and predictions do not import these."""
