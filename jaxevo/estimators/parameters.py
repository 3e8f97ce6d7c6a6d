"""Between scikit-learn's parameters and a search's settings."""

import dataclasses
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from jaxevo.core.algorithm import Algorithm
from jaxevo.driver.checkpoints.files import Header
from jaxevo.settings import values_of

_PREFIX = "algorithm__"


class WithAlgorithm(BaseEstimator):
    """Offers the settings of its `algorithm` as parameters, such as `algorithm__penalty`."""

    algorithm: Algorithm | None

    def _default_algorithm(self) -> Algorithm:
        """What such a parameter changes while `algorithm` is None."""
        raise NotImplementedError

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments of the constructor and, if `deep`, the settings of a given algorithm."""
        own = super().get_params(deep=False)
        settings = _settings_of(self.algorithm) if deep else {}
        return own | {_PREFIX + name: value for name, value in settings.items()}

    def set_params(self, **params: Any) -> Self:
        """Sets any of those. An algorithm is frozen, so a changed copy takes its place."""
        nested = [name for name in params if name.startswith(_PREFIX)]
        changes = {name.removeprefix(_PREFIX): params.pop(name) for name in nested}
        super().set_params(**params)
        if changes:
            algorithm: Any = self.algorithm or self._default_algorithm()
            settings = _settings_of(algorithm)
            if unknown := sorted(changes.keys() - settings.keys()):
                raise ValueError(
                    f"{type(algorithm).__name__} has no setting {unknown[0]!r};"
                    f" use {', '.join(settings)}"
                )
            is_same = all(settings[name] is value for name, value in changes.items())
            self.algorithm = algorithm if is_same else dataclasses.replace(algorithm, **changes)
        return self


def seed_for(random_state: Any, saved: Header | None) -> int:
    """Without a `random_state` any seed will do, so a saved search goes on with its own."""
    seed = "" if saved is None else str(saved.identity["parts"].get("the seed"))
    if random_state is None and seed.isdecimal():
        return int(seed)
    return int(check_random_state(random_state).randint(2**31))


def _settings_of(algorithm: Any) -> dict[str, Any]:
    """None for what is not an algorithm, as `fit` says what is wrong with that."""
    return values_of(algorithm) if isinstance(algorithm, Algorithm) else {}
