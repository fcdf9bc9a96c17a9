# Correlation with a kernel of your own.
- kind: correlate
