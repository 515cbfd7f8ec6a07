"""A synthetic news site and its labels, to try the pipeline on. No event in it happened."""
