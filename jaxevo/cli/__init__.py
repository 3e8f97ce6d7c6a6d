"""The `jaxevo` command. `fit` goes through reading/, preparing/, an estimator and judging/."""
