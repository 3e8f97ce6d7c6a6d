"""Trees and networks of every form, made without a search. `rng` is a `random.Random`."""

import math

from jaxevo import Activation, Network, Primitive, Tree
from jaxevo.data.actions import Bounds, Choice
from jaxevo.data.labels import Labels
from jaxevo.networks import activations
from jaxevo.networks.network import Memory, Node
from jaxevo.trees.expression import primitives
from jaxevo.trees.expression.symbols import Input

SOFTSIGN = Activation("softsign", lambda z: z / (1 + abs(z)), "{0} / (1 + abs({0}))")
GAP = Primitive("gap", 2, lambda a, b: a * a - b, "{0} * {0} - {1}")
MAJORITY = Primitive(
    "majority", 3, lambda a, b, c: a & b | c & (a | b), "{0} + {1} + {2} > 1", boolean=True
)
ODD_NAMES = ["mass", "sin", "if", "x1", "a\nb", "it's", "{0}", "math.pi", "σ $_%\\^~", "a + -b", ""]
LEVELS = [(), (), (), ("north", "so\nuth"), (1, 2.5, "{it's}"), ("é",)]


def random_labels(rng, outputs):
    """The number of numeric inputs, and labels for them."""
    columns = rng.randint(1, 4)
    levels = tuple(rng.choice(LEVELS) for _ in range(columns))
    if rng.random() < 0.5:
        levels = ((),) * columns
    low = tuple(rng.choice([-math.inf, -0.5]) for _ in range(outputs))
    high = tuple(rng.choice([math.inf, 0.25]) for _ in range(outputs))
    purposes = [
        {},
        {"classes": tuple(rng.sample(ODD_NAMES, max(2, outputs)))},
        {"actions": Choice(outputs, first=rng.randint(-1, 1))},
        {"actions": Bounds(low, high)},
    ]
    labels = Labels(
        inputs=rng.choice([None, tuple(rng.sample(ODD_NAMES, columns))]),
        categories=levels if any(levels) else None,
        **rng.choice(purposes),
    )
    return sum(len(own) or 1 for own in levels), labels


def random_number(rng):
    return rng.choice([0.0, -0.0, 2.0, -1.0, 1e-7, *(rng.gauss(0, 1) for _ in range(10))])


def random_tree(rng, boolean, operators):
    """With about so many operators for each output."""
    outputs = rng.randint(1, 3)
    inputs, labels = random_labels(rng, outputs)
    known = [*primitives.BUILT_IN.values(), GAP, MAJORITY]
    known = [primitive for primitive in known if primitive.boolean == boolean]
    symbols = []
    for _ in range(outputs):
        left = rng.randint(0, operators)
        wanted = 1
        while wanted:
            if left and (wanted == 1 or rng.random() < 0.4):
                symbols.append(rng.choice(known))
                wanted += symbols[-1].arity
                left -= 1
            elif rng.random() < 0.7:
                symbols.append(Input(rng.randrange(inputs)))
            else:
                symbols.append(float(rng.randint(0, 1)) if boolean else random_number(rng))
            wanted -= 1
    return Tree(inputs, tuple(symbols), boolean, labels)


def random_network(rng, recurrent, most_links):
    outputs = rng.randint(1, 3)
    inputs, labels = random_labels(rng, outputs)
    count = outputs + rng.randint(0, 4)
    memories = [
        Memory(rng.randrange(count), random_number(rng), random_number(rng))
        for _ in range(rng.randint(0, 3) if recurrent else 0)
    ]
    nodes = []
    for _ in range(count):
        earlier = inputs + len(memories) + len(nodes)
        links = [
            (rng.randrange(earlier), random_number(rng) / most_links)
            for _ in range(rng.randint(0, most_links))
        ]
        activation = rng.choice([*activations.BUILT_IN.values(), SOFTSIGN])
        nodes.append(Node(activation, random_number(rng), tuple(links)))
    return Network(inputs, outputs, tuple(nodes), tuple(memories) if recurrent else None, labels)


def random_row(rng, model):
    """A value for each of the user's columns, and the same as numeric inputs."""
    row = [
        rng.choice(levels) if levels else random_number(rng)
        for levels in model.labels.levels(model.inputs)
    ]
    numeric = [
        row[column] if level is None else float(row[column] == level)
        for column, level in model.labels.sources(model.inputs)
    ]
    return row, numeric
