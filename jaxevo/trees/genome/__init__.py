"""Trees as one flat array of nodes."""
