"""Keeping count of species: who is in each, and how each has fared."""

from typing import Any, NamedTuple

import numpy as np

from jaxevo.core.ranking import best_first
from jaxevo.schema import saved_as


class Species(NamedTuple):
    """A scored generation of P, by its S living species."""

    ranked: np.ndarray  # [P] the members of each species in turn, best first
    living: np.ndarray  # [S] the labels of those species
    sizes: np.ndarray  # [S]
    firsts: np.ndarray  # [S] where each begins in `ranked`

    @classmethod
    def of(cls, fitness: np.ndarray, labels: np.ndarray) -> "Species":
        sizes = np.bincount(labels)
        (living,) = sizes.nonzero()
        firsts = sizes.cumsum() - sizes
        return cls(best_first(fitness, groups=labels), living, sizes[living], firsts[living])

    @property
    def champions(self) -> np.ndarray:
        return self.ranked[self.firsts]


@saved_as("species history", "records", "stalls", "names", "named", "counted")
class SpeciesHistory(NamedTuple):
    """By label. The species that lived in the last generation come first, and new ones follow."""

    records: np.ndarray  # [room] its best at its last gain; NaN for a new species
    stalls: np.ndarray  # [room] the generations since then
    names: np.ndarray  # [room] a number that it keeps for life
    named: int = 0  # the names given so far
    counted: tuple[tuple[int, int], ...] = ()  # the name and size of each in the last generation

    @classmethod
    def blank(cls, room: int) -> "SpeciesHistory":
        return cls(np.full(room, np.nan), np.zeros(room, int), np.zeros(room, int))

    def after(self, species: Species, bests: np.ndarray, gain: float = 0) -> "SpeciesHistory":
        """The living are labelled anew from 0. A best must beat the record by the share `gain`."""
        living = species.living
        if living[-1] >= len(self.records):  # as when a resumed run allows more species
            return self._widened(living[-1] + 1).after(species, bests, gain)
        old_records = self.records[living]
        is_new = np.isnan(old_records)
        is_stalled = bests <= (1 + gain) * old_records
        new_names = self.named - 1 + is_new.cumsum()

        records, stalls, names, _, _ = SpeciesHistory.blank(len(self.records))
        count = len(living)
        records[:count] = np.where(is_stalled, old_records, bests)
        stalls[:count] = np.where(is_stalled, self.stalls[living] + 1, 0)
        names[:count] = np.where(is_new, new_names, self.names[living])
        counted = tuple(zip(names[:count].tolist(), species.sizes.tolist(), strict=True))
        return SpeciesHistory(records, stalls, names, int(new_names[-1]) + 1, counted)

    def restarted(self) -> "SpeciesHistory":
        blank = SpeciesHistory.blank(len(self.records))
        return blank._replace(named=self.named, counted=self.counted)

    def details(self) -> dict[str, Any]:
        return {"species": len(self.counted), "species_sizes": dict(self.counted)}

    def _widened(self, room: int) -> "SpeciesHistory":
        more = SpeciesHistory.blank(room - len(self.records))
        return self._replace(
            records=np.append(self.records, more.records),
            stalls=np.append(self.stalls, more.stalls),
            names=np.append(self.names, more.names),
        )
