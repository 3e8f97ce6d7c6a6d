"""A model as a straight-line program, the printers of that, and model files."""
