"""Rule models as SQL that gives what `predict` gives. Every name and value is quoted."""
