"""Estimate a speaker's age from speech."""

__version__ = "0.1.0"
