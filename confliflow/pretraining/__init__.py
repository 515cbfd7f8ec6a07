"""Continual masked-language-model training."""
