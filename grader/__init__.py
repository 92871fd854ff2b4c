"""Rerun, re-score and mark teams' machine learning projects."""

__version__ = "0.1.0"
