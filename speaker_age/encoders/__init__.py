"""Pretrained speech encoders: their weights, running them, and tuning them."""
