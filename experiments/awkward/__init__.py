"""Default fits on generated tables that are awkward in the ways that real ones are."""
