"""The active-set and interior-point methods."""
