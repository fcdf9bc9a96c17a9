# Words are the Gaussians of a mixture.
kind: gmm
