"""The active-set and interior-point methods, for a dual that is a QP."""
