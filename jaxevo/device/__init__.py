"""Back ends, compiling, and running chunks of work on them."""
