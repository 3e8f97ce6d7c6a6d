"""The methods that the two papers compare themselves with, built from `jaxevo.parts`."""
