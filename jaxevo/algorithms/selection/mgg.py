"""Minimal generation gap selection: two parents have one child, which may replace the worse.

Pairs are drawn in disjoint batches, so that a whole batch can be scored at once.
"""

import dataclasses

import numpy as np

from jaxevo.core.algorithm import SpentStateError
from jaxevo.host.kernels import helper, kernel
from jaxevo.host.streams import Stream, below, draw_key, new_stream, seek
from jaxevo.schema import saved_as
from jaxevo.trees.genome import slots
from jaxevo.trees.genome.forest import Forest, sizes_of

Pairs = tuple[np.ndarray, np.ndarray]  # [B] each: the recipients and the donors of a batch
NO_PLACE = -1  # for a child that is worse than both its parents
_CHANGING = -1


@saved_as("residents", "forest", "sizes", "seats", "evaluations")
@dataclasses.dataclass
class Residents:
    """The standing population. It changes in place: a batch must not cost a copy of all of it."""

    forest: Forest
    sizes: np.ndarray  # [trees] int64
    seats: np.ndarray  # [P] a permutation, which each batch shuffles further
    evaluations: int = 0  # when the last pairs were drawn, or _CHANGING
    vacancies: slots.Vacancies | None = None  # None until the trees are in slots

    @classmethod
    def of(cls, forest: Forest, population: int) -> "Residents":
        """The forest is copied before its first change."""
        return cls(forest, sizes_of(forest), seats=np.arange(population))

    def check_turn(self, evaluations: int) -> None:
        """Raises an error if these have moved on from a state with so many evaluations."""
        if evaluations != self.evaluations:
            raise SpentStateError(
                "under MGG a state can be told only once; use the one that tell gave"
            )

    def take_turn(self, evaluations: int) -> None:
        """From now until the next pairs are drawn, no state that holds these can be saved."""
        self.check_turn(evaluations)
        self.evaluations = _CHANGING

    def draw_pairs(self, rng: np.random.Generator, batch: int | None, evaluations: int) -> Pairs:
        """The parents of the next batch, which never runs into the next generation."""
        self.evaluations = evaluations
        population = len(self.seats)
        left_in_generation = population - evaluations % population
        pairs = min(batch or population, population // 2, left_in_generation)
        _shuffle_front(self.seats, 2 * pairs, draw_key(rng), new_stream())
        return self.seats[:pairs].copy(), self.seats[pairs : 2 * pairs].copy()

    def replace(self, places: np.ndarray, newcomers: Forest) -> None:
        """Each of the newcomers takes the place of one tree."""
        sizes = sizes_of(newcomers)
        forest, vacancies = slots.with_room(self.forest, self.sizes, self.vacancies, sizes)
        self.forest = forest
        self.vacancies = vacancies
        slots.replace_trees(forest, self.sizes, vacancies, places, newcomers, sizes)


@helper
def place_won(
    cost: float, recipient: int, recipient_cost: float, donor: int, donor_cost: float
) -> int:
    """The worse parent, if the child is no worse than that one, and otherwise NO_PLACE."""
    if donor_cost > recipient_cost:
        return donor if cost <= donor_cost else NO_PLACE
    return recipient if cost <= recipient_cost else NO_PLACE


def places_won(fitness: np.ndarray, standing: np.ndarray, pairs: Pairs) -> np.ndarray:
    """[B] the same for a batch, by the fitness of its children and of the residents."""
    places = np.empty(len(fitness), np.int64)
    _places_won(fitness, standing, pairs, places)
    return places


@kernel
def _places_won(
    fitness: np.ndarray, standing: np.ndarray, pairs: Pairs, places: np.ndarray
) -> None:
    for child in range(len(fitness)):
        recipient = pairs[0][child]
        donor = pairs[1][child]
        places[child] = place_won(
            -fitness[child], recipient, -standing[recipient], donor, -standing[donor]
        )


@kernel
def _shuffle_front(seats: np.ndarray, count: int, key: int, stream: Stream) -> None:
    seek(stream, key, 0)
    for front in range(count):
        other = front + below(stream, len(seats) - front)
        seats[front], seats[other] = seats[other], seats[front]
