"""One expression: its primitives, its symbols and its algebra."""
