# Sum each word's residuals.
kind: vlad
