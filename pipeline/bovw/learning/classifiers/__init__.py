"""Naive Bayes, the SVM and ridge, with their tuning and calibration."""
