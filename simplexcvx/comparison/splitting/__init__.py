"""Step 1 of a study: check the data, and split the rows."""
