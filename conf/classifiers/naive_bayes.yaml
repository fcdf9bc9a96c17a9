# Naive Bayes, with its smoothing chosen on validation.
naive_bayes:
  kind: naive_bayes
