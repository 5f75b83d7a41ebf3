"""Newton-CG, on the primal of a smooth loss."""
