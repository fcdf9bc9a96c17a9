# Keep the high frequencies.
- kind: high_pass
