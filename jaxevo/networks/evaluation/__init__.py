"""Networks as padded adjacency tensors, and the passes over those on the device."""
