"""The conic certificate, for a primal program whose dual we do not know."""
