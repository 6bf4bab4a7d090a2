"""An exported model, and ages for audio that no data directory describes."""
