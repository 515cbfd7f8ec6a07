"""The packed encoder, the adapters, the one training loop and the saved model."""
