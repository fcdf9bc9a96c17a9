"""Our speed and accuracy beside the peers'. See docs/benchmarks.md."""
