"""Step 6 of a study: fill the tables, and draw the conclusions."""
