"""Step 5 of a study: estimate each score and each difference, with an interval."""
