"""A config to a finished run or sweep."""
