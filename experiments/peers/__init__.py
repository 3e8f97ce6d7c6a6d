"""Other libraries on the same work, for timing side by side."""
