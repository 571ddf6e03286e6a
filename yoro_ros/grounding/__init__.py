"""`Grounder`: features, scoring, checks, remembered names and masks."""
