"""The `jaxevo` command."""

BAD_INPUT = 2  # an exit status
