"""The seams: what algorithms, populations and problems know of one another."""
