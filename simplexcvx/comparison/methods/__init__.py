"""Step 2 of a study: give each method its grid."""
