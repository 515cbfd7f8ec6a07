"""Place names to ISO 3166 codes, offline. CREDITS.md says whose data this is."""
