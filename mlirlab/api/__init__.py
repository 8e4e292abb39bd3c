"""The objects that users hold. They are thin, and this is the only place that joins a model to its view."""
