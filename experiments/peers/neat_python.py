"""neat-python on the benchmarks' problems, with the values of its own XOR example."""

import configparser
import functools
import multiprocessing
import random
import tempfile
import time

import neat

from experiments.peers.tasks import Episodes, Pace, Stopwatch, Task


def _config(population: int, inputs: int = 2, outputs: int = 1, hidden: int = 0) -> neat.Config:
    genome = {
        "num_inputs": inputs,
        "num_outputs": outputs,
        "num_hidden": hidden,
        "feed_forward": True,
        "initial_connection": "full_direct",
        "compatibility_disjoint_coefficient": 1.0,
        "compatibility_weight_coefficient": 0.5,
        "single_structural_mutation": False,
        "structural_mutation_surer": "default",
        "enabled_default": True,
        "enabled_mutate_rate": 0.01,
        "enabled_rate_to_true_add": 0,
        "enabled_rate_to_false_add": 0,
    }
    for part, rate in (("conn", 0.5), ("node", 0.2)):
        genome |= {f"{part}_add_prob": rate, f"{part}_delete_prob": rate}
    for gene, choice in (("activation", "sigmoid"), ("aggregation", "sum")):
        genome |= {f"{gene}_default": choice, f"{gene}_options": choice, f"{gene}_mutate_rate": 0}
    keys = "init_mean", "init_stdev", "mutate_power", "mutate_rate", "replace_rate"
    for gene, values in (
        ("weight", (0, 1, 0.5, 0.8, 0.1)),
        ("bias", (0, 1, 0.5, 0.7, 0.1)),
        ("response", (1, 0, 0, 0, 0)),
    ):
        genome |= {f"{gene}_{key}": value for key, value in zip(keys, values, strict=True)}
        genome |= {
            f"{gene}_min_value": -30,
            f"{gene}_max_value": 30,
            f"{gene}_init_type": "gaussian",
        }
    parts = neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet
    settings = configparser.ConfigParser()
    settings["NEAT"] = {
        "pop_size": population,
        "fitness_criterion": "max",
        "fitness_threshold": 4,
        "no_fitness_termination": True,
        "reset_on_extinction": False,
    }
    settings["DefaultGenome"] = genome
    settings["DefaultSpeciesSet"] = {"compatibility_threshold": 3}
    settings["DefaultStagnation"] = {
        "species_fitness_func": "max",
        "max_stagnation": 20,
        "species_elitism": 2,
    }
    settings["DefaultReproduction"] = {
        "elitism": 2,
        "survival_threshold": 0.2,
        "min_species_size": 2,
    }
    with tempfile.NamedTemporaryFile("w") as file:
        settings.write(file)
        file.flush()
        return neat.Config(*parts, neat.DefaultStagnation, file.name)


def _score(genomes: list, config: neat.Config) -> None:
    for _, genome in genomes:
        network = neat.nn.FeedForwardNetwork.create(genome, config)
        misses = (network.activate((a, b))[0] - (a ^ b) for a in (0, 1) for b in (0, 1))
        genome.fitness = 4 - sum(miss * miss for miss in misses)


def xor_seconds_a_generation(population: int, generations: int) -> float:
    """Making the first population is left out of its time, though not out of ours."""
    random.seed(0)
    run = neat.Population(_config(population))
    started = time.perf_counter()
    run.run(_score, generations)
    return (time.perf_counter() - started) / generations


def pace(task: Task, population: int, generations: int, hidden: int = 0) -> Pace:
    random.seed(0)
    config = _config(population, task.inputs, task.outputs, hidden)
    config.species_set_config.compatibility_threshold *= 1 + hidden  # or each is a species
    run, fitness = neat.Population(config), Stopwatch(task.scorer())

    def score(genomes: list, config: neat.Config) -> None:
        for _, genome in genomes:
            genome.fitness = fitness(neat.nn.FeedForwardNetwork.create(genome, config).activate)

    run.run(score, generations)
    return fitness.pace()


_cart = functools.cache(Episodes("CartPole-v1", 4, 2).scorer)


def _balance(genome: neat.DefaultGenome, config: neat.Config) -> float:
    return _cart()(neat.nn.FeedForwardNetwork.create(genome, config).activate)


def cartpole_seconds_a_generation(population: int, generations: int) -> tuple[float, float]:
    """With a process on each core. Also gives the mean length of an episode."""
    random.seed(0)
    run, lengths = neat.Population(_config(population, 4, 2)), []
    with multiprocessing.Pool() as pool:

        def score(genomes: list, config: neat.Config) -> None:
            fitness = pool.map(functools.partial(_balance, config=config), [g for _, g in genomes])
            for (_, genome), own in zip(genomes, fitness, strict=True):
                genome.fitness = own
            lengths.extend(fitness)

        started = time.perf_counter()
        run.run(score, generations)
    return (time.perf_counter() - started) / generations, sum(lengths) / len(lengths)
