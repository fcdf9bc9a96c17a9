"""Folders, tables and archives to labelled files, audits and splits."""
