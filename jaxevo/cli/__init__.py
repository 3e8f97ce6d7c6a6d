"""The `jaxevo` command."""

BAD_INPUT, INTERRUPTED = 2, 130  # exit statuses
