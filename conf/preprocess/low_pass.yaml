# Keep the low frequencies.
- kind: low_pass
