"""Step 3 of a study: fit every setting on every split."""
