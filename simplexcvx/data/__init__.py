"""Checked training data, and the kernel on its rows."""
