"""Proofs of an optimum to many digits. Only `losses`, `statement` and `check` must be right."""
