"""Keeping count of species: who is in each, and how each has fared."""

from typing import Any, NamedTuple

import numpy as np

from jaxevo.core.ranking import best_first


class Census(NamedTuple):
    """A scored generation, by its S living species."""

    ranked: np.ndarray  # [P] the species in turn, each best first
    living: np.ndarray  # [S] their numbers
    sizes: np.ndarray  # [S]
    firsts: np.ndarray  # [S] where each begins in `ranked`

    @classmethod
    def of(cls, fitness: np.ndarray, species: np.ndarray) -> "Census":
        sizes = np.bincount(species)
        living = sizes.nonzero()[0]
        return cls(
            best_first(fitness, species), living, sizes[living], (sizes.cumsum() - sizes)[living]
        )

    @property
    def champions(self) -> np.ndarray:
        return self.ranked[self.firsts]


class Lineages(NamedTuple):
    """The history of each of at most S species. Those of the last census come first."""

    records: np.ndarray  # [S] its best at its last gain; NaN before its first census
    stalls: np.ndarray  # [S] the generations since then
    names: np.ndarray  # [S] a number that it keeps for life, once it has been counted
    named: int = 0
    counted: tuple[tuple[int, int], ...] = ()  # each name at the last census, with its size

    @classmethod
    def blank(cls, max_species: int) -> "Lineages":
        return cls(np.full(max_species, np.nan), *np.zeros((2, max_species), int))

    def after(self, census: Census, bests: np.ndarray, gain: float = 0) -> "Lineages":
        """The living are numbered anew from 0. A best must beat the record by this share."""
        later, count = Lineages.blank(len(self.records)), len(bests)
        records = self.records[census.living]
        stalled, new = bests <= (1 + gain) * records, np.isnan(records)
        later.records[:count] = np.where(stalled, records, bests)
        later.stalls[:count] = np.where(stalled, self.stalls[census.living] + 1, 0)
        later.names[:count] = np.where(
            new, self.named + new.cumsum() - 1, self.names[census.living]
        )
        counted = tuple(zip(later.names[:count].tolist(), census.sizes.tolist(), strict=True))
        named = self.named + int(np.count_nonzero(new))
        return Lineages(later.records, later.stalls, later.names, named, counted)

    def restarted(self) -> "Lineages":
        return Lineages.blank(len(self.records))._replace(named=self.named, counted=self.counted)

    def details(self) -> dict[str, Any]:
        return {"species": len(self.counted), "species_sizes": dict(self.counted)}
