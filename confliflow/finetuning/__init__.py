"""Label propagation, fine-tuning and the baseline."""
