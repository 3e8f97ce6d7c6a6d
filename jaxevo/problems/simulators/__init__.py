"""Adapters through which `Control` plays in the environments of Brax, gymnax and Gymnasium."""
