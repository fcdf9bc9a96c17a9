# Fisher vectors: first and second moments about each Gaussian.
kind: fisher
