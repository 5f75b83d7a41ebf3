"""Solutions, or formulations, side by side."""
