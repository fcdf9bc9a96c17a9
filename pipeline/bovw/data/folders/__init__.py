"""Classes and parts from the names of folders and files."""
