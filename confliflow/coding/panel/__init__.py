"""Counts by place and period, corrected for the classifier's errors by an audit."""
