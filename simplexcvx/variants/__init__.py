"""The certificate for any convex program: an extension, or a loss that has no dual of its own."""
