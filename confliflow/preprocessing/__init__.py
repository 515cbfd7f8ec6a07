"""Cleaning, keyword relevance, sealed splits and the leak guard."""
