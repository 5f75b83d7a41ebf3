"""Data files in; model files and results in and out."""
