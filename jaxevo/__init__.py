"""Evolve neural networks and programs, evaluating whole populations in JAX."""

from jaxevo import problems
from jaxevo.evolve import evolve
from jaxevo.loading import load
from jaxevo.networks.network import Network
from jaxevo.networks.nndt import NNDT
from jaxevo.result import Report, Result

__all__ = ["NNDT", "Network", "Report", "Result", "evolve", "load", "problems"]
