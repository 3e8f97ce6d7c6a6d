"""Networks as flat arrays of genes."""
