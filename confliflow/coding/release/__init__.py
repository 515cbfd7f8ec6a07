"""A frozen, citable copy of the events and the panel."""
