"""Coding a corpus with a trained model."""
