"""Step 4 of a study: score each model on its held-out rows."""
