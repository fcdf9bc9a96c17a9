"""A finished run's files to pictures and pages."""
