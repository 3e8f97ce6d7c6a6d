"""From the bytes of a file to a `Sheet`: its cells, its header, and the numbers in it."""
