"""What every layer needs: argument checks, the simplex code, rounding, memory and tables."""
