"""Rows of data, in the forms that populations are scored on."""
