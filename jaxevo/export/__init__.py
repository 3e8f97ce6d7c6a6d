"""A model as a straight-line program, the printers of that, and model files.

A model lowers itself to a `program.Program`, with the help of `lowering`. Each of `python`, `text`
and `symbolic` prints a program and knows no model, so another format is one more such file.
"""
