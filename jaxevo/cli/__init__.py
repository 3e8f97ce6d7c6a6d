"""The `jaxevo` command."""
