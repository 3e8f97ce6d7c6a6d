"""Measures and tables as the schedules take them, and the edges of packing and speciation."""

import dataclasses

import numpy as np
import pytest

from jaxevo import NNDT, problems
from jaxevo.host.hash_tables import hash_of
from jaxevo.networks.speciation import Distance, speciate
from jaxevo.trees.evaluation.schedules import measure_trees
from jaxevo.trees.expression.primitives import BUILT_IN
from jaxevo.trees.genome.language import Language
from tests.helpers import CPU, GPU_SCHEDULE
from tests.reference import trees as plain
from tests.reference.networks import as_genomes
from tests.simulators import first_models

A = ("x", 0)
B = ("x", 1)
BY_WEIGHT = Distance(genes=0, weights=1, nodes=0)


@dataclasses.dataclass(frozen=True)
class Outputs:
    def __call__(self, sums, outputs, targets):
        return [outputs]


class Doubled(Outputs):
    def finish(self, results, targets):
        return [2 * results[0]]


@pytest.mark.parametrize(("measure", "factor"), [(Outputs(), 1), (Doubled(), 2)])
@pytest.mark.parametrize(
    ("backend", "rows"), [(CPU, 4), (CPU, 32), (GPU_SCHEDULE, 32)], ids=["lockstep", "tape", "GPU"]
)
def test_a_measure_may_give_every_row_and_may_have_a_last_step(measure, factor, backend, rows):
    language = Language((BUILT_IN["add"], BUILT_IN["mul"]), inputs=2, max_size=9)
    forest = plain.write([B, ("add", A, ("mul", B, B))], language)
    a, b = np.arange(4 * rows, dtype=np.float32).reshape(2, -1)
    two_blocks = np.stack([a.reshape(2, rows), b.reshape(2, rows)], axis=1)
    (found,) = measure_trees(forest, language, measure, (two_blocks, ()), backend)
    np.testing.assert_array_equal(found, factor * np.stack([b, a + b * b]))


def test_each_form_of_a_table_is_sent_once():
    table = problems.Parity(4).table
    assert table.on(CPU, table.for_trees) is table.on(CPU, table.for_trees)
    shapes = [table.on(CPU, table.for_networks, rows)[0].shape for rows in (4, 8)]
    assert shapes == [(4, 4, 4), (2, 8, 4)]


def test_networks_can_be_padded_to_one_very_wide_tile():
    networks = first_models(NNDT(population=5), problems.XOR())
    wide = networks.pad(np.arange(5), slots=4, tiles=1, width=8192)
    narrow = networks.pad(np.arange(5), slots=4, tiles=1, width=5)
    np.testing.assert_array_equal(wide.weights[..., :5], narrow.weights)


@pytest.mark.filterwarnings("ignore:overflow")  # outside a kernel, NumPy reports its hashing
def test_the_hash_that_saved_libraries_rely_on_is_splitmix64():
    assert hash_of(0x9E3779B97F4A7C15) % 2**64 == 0xE220A8397B1DCDAF  # its first number from seed 0


def with_biases(biases):
    """Genomes whose distance BY_WEIGHT is the difference of these numbers."""
    return as_genomes([{(0, 2): float(bias)} for bias in biases], 1, 1)


def test_more_representatives_than_max_species_all_keep_their_species():
    elders = with_biases(range(40))
    genomes = with_biases([38.9, 0.2, 17.1, 90])
    labels = speciate(genomes, elders, np.arange(40), BY_WEIGHT, threshold=0.5, max_species=2)
    assert labels.tolist() == [39, 0, 17, 39]


def test_without_representatives_the_first_genome_founds_a_species():
    genomes = with_biases([5, 1, 5.2, 1.2, 9])
    labels = speciate(genomes, genomes, np.arange(0), BY_WEIGHT, threshold=0.5, max_species=2)
    assert labels.tolist() == [0, 1, 0, 1, 0]


@pytest.mark.parametrize(("near_enough", "expected"), [(0, [2, 2, 2]), (2, [1, 2, 2])])
def test_the_first_species_that_is_near_enough_wins_over_the_nearest(near_enough, expected):
    elders = with_biases([0, 3, 4, 4])
    distance = BY_WEIGHT._replace(near_enough=near_enough)
    labels = speciate(with_biases([4, 5, 9]), elders, np.arange(4), distance, 2, max_species=4)
    assert labels.tolist() == expected
