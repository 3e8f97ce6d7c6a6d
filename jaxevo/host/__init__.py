"""Compiled loops, threads, random streams and memory on the host. Nothing here imports JAX."""
