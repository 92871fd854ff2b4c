"""A repository's Python, shell commands and prose, read as data for the checks on habits."""
