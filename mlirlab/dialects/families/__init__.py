"""Base classes that ops of several dialects share."""
