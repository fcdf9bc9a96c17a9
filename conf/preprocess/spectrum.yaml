# The magnitude of the Fourier transform.
- kind: spectrum
