"""The splitting method, for duals in which most variables are in use."""
