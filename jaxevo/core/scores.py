"""What a problem tells an algorithm of a population."""

import dataclasses
from typing import Any

import numpy as np

from jaxevo.host.indices import positions, real_numbers
from jaxevo.schema import saved_as

_TABLES = "objectives", "descriptors", "case_errors"  # those with a row for each model


@saved_as("scores", "fitness", "solved", "models", *_TABLES)
@dataclasses.dataclass(frozen=True)
class Scores:
    """The verdict on P models. Like a population, it can be indexed, and joined with `+`.

    Args:
        fitness: [P] higher is better. Whatever is not finite becomes -inf, and so ranks last.
        solved: [P] whether each solves the problem, or one answer for all.
        models: the population that earned these scores, where scoring changed the asked one.
        objectives: [P, objectives] several numbers to maximise. What is not finite becomes -inf.
        descriptors: [P, descriptors] how each model behaved, with no better or worse.
        case_errors: [P, cases] the error on each row or episode. What is not finite becomes inf.
    """

    fitness: np.ndarray
    solved: np.ndarray
    _: dataclasses.KW_ONLY
    models: Any = None
    objectives: np.ndarray | None = None
    descriptors: np.ndarray | None = None
    case_errors: np.ndarray | None = None

    def __post_init__(self) -> None:
        fitness = real_numbers("fitness", self.fitness)
        solved = np.asarray(self.solved, bool)
        if solved.shape not in ((), fitness.shape):
            raise ValueError(f"solved must have shape {fitness.shape}, not {solved.shape}")
        finite = np.isfinite(fitness)
        object.__setattr__(self, "fitness", np.where(finite, fitness, -np.inf))
        object.__setattr__(self, "solved", solved & finite)
        if self.objectives is not None:
            self._tidy("objectives", undefined=-np.inf)
        if self.descriptors is not None:
            self._tidy("descriptors", undefined=np.nan)
        if self.case_errors is not None:
            self._tidy("case_errors", undefined=np.inf)

    def winner(self) -> int:
        """The fittest solver, or the fittest model if none solves the problem."""
        if self.solved.any():
            return int(np.where(self.solved, self.fitness, -np.inf).argmax())
        return int(self.fitness.argmax())

    def __len__(self) -> int:
        return len(self.fitness)

    def __getitem__(self, which: Any) -> "Scores":
        """The scores of some models, by indices, a slice or a mask."""
        members = positions(which, len(self.fitness))
        tables = {name: table[members] for name, table in self._tables().items()}
        models = None if self.models is None else self.models.take(members)
        return Scores(self.fitness[members], self.solved[members], models=models, **tables)

    def __add__(self, others: "Scores") -> "Scores":
        """These scores and then the others. They have `models` only if both do.

        Their `case_errors` compare only if both were measured on the same cases.
        """
        if not isinstance(others, Scores):
            return NotImplemented
        own = self._tables()
        theirs = others._tables()
        for name in own | theirs:
            widths = [each[name].shape[1] if name in each else 0 for each in (own, theirs)]
            if widths[0] != widths[1]:
                raise ValueError(f"scores with {widths[0]} and {widths[1]} {name} cannot be joined")
        have_models = self.models is not None and others.models is not None
        return Scores(
            np.concatenate([self.fitness, others.fitness]),
            np.concatenate([self.solved, others.solved]),
            models=self.models + others.models if have_models else None,
            **{name: np.concatenate([own[name], theirs[name]]) for name in own},
        )

    def _tables(self) -> dict[str, np.ndarray]:
        return {name: vars(self)[name] for name in _TABLES if vars(self)[name] is not None}

    def _tidy(self, name: str, undefined: float) -> None:
        table = np.asarray(vars(self)[name])
        count = len(self.fitness)
        is_table = table.ndim == 2 and len(table) == count and table.shape[1] > 0
        if not is_table or table.dtype.kind not in "fiub":
            raise ValueError(
                f"{name} must have a row of numbers for each of {count:,} models,"
                f" not {table.dtype}{list(table.shape)}"
            )
        object.__setattr__(self, name, np.where(np.isfinite(table), table, undefined))
