"""NNDT's settings: the paper's, those that we add, and two other sets of values."""

import dataclasses
from typing import Annotated, Any, Literal, Self

from jaxevo.algorithms.network_settings import NetworkSettings
from jaxevo.settings import Between, Count, Share, Size


@dataclasses.dataclass(frozen=True, kw_only=True)
class NNDTSettings(NetworkSettings):
    """Equations are numbered as in the paper.

    Args:
        species_threshold: the distance within which a network joins a species.
        gene_distance, weight_distance, node_distance: c₁, c₂ and c₃ of equation 8. They weigh
            unshared genes, the mean difference of shared weights, and unshared hidden nodes.
        max_species: once there are this many, a network joins the nearest.
        shares: a species has children in proportion to its "fitness", which is equation 10, or
            to 1 / "rank"².
        parent_share: parents are drawn from this best part of a species.
        crossover_rate: the share of children that come from crossover.
        topology_rate: the chance of a topology mutation in the others; P_th of equation 1.
        topology_schedule: whether equation 1 lowers that chance for fit parents, for species that
            are still gaining, and over time.
        topology_decay: a of equation 1, by which the chance falls in each generation.
        stall_limit: the generations without a gain after which a species has the full chance.
        stall_gain: the relative gain that ends a species' stall.
        link_saturation: a of equation 2. A network's saturation is this times its links, over its
            hidden nodes × (inputs + outputs). The more saturated it is, the likelier a topology
            mutation is to delete, rather than add a link.
        node_saturation: b of equation 3: the chance that a topology mutation adds a node to a
            network that has none. That chance falls as the network grows.
        minimal_saturation: the saturation of a network without hidden nodes, from 0 to 1.
        new_weight: a new link's weight is uniform within ± this.
        weight_step: noise on a weight is uniform within ± this.
        link_rate, bias_rate: the chances that a link and a bias get noise.
        bias_step: the size of a bias's noise, relative to a link's.
        initial_hidden: the first networks have from none to this many hidden nodes, fully linked.
        elitism: whether a species' first child is its unchanged champion.
        size_penalty: on a table, selection goes by n ln(error) + this × (links + hidden nodes).
        rewire_splits: whether a new node draws its weights and gains one more input, rather than
            copying the weight of the link that it splits.
        own_step_rate: the share of children whose noise is scaled by an inherited, evolving step.
        difference_rate: the share of children that move instead along the difference of two good
            members of their species.
        difference_scale: how far along that difference they move.
        restart_after: start afresh after this many generations without progress, and then wait
            twice as long. The first wait is ⌊inputs × outputs / 10⌋ times as long, if that is
            more than 1. None never restarts.
    """

    # The paper's. Species:
    species_threshold: Size = 0.8
    gene_distance: Size = 1.0
    weight_distance: Size = 0.05
    node_distance: Size = 1.0
    max_species: Annotated[int, Between(1, 1024)] = 16
    # Selection and crossover:
    shares: Literal["rank", "fitness"] = "rank"
    parent_share: Share = 0.07
    crossover_rate: Share = 0.1
    # Topology mutation:
    topology_rate: Share = 0.5
    topology_schedule: bool = False
    topology_decay: Share = 0.995
    stall_limit: Count = 5
    stall_gain: Size = 0.1
    link_saturation: Share = 0.35
    node_saturation: Share = 0.5
    minimal_saturation: Share = 0.0
    new_weight: Size = 3.0
    # Weight mutation:
    weight_step: Size = 1.0
    link_rate: Share = 0.8
    bias_rate: Share = 0.2
    bias_step: Size = 1.0

    # Our additions, all of which `paper()` has off.
    initial_hidden: Annotated[int, Between(0, 1024)] = 0
    elitism: bool = True
    size_penalty: Size = 0.0
    rewire_splits: bool = True
    own_step_rate: Share = 0.8
    difference_rate: Share = 0.35
    difference_scale: Size = 0.75
    restart_after: Count | None = 15

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """The published method, with the values that the paper leaves open filled in.

        `changes` are any settings.
        """
        published: dict[str, Any] = {
            "initial_weight": 1.0,
            "initial_bias": 0.5,
            "species_threshold": 1.0,
            "shares": "fitness",
            "elitism": False,
            "parent_share": 0.1,
            "crossover_rate": 0.2,
            "topology_rate": 1.0,
            "topology_schedule": True,
            "link_saturation": 0.5,
            "minimal_saturation": 1.0,
            "new_weight": 2.0,
            "rewire_splits": False,
            "bias_rate": 0.8,
            "bias_step": 0.5,
            "own_step_rate": 0.0,
            "difference_rate": 0.0,
            "restart_after": None,
        }
        return cls(**published | changes)

    @classmethod
    def for_tables(cls, **changes: Any) -> Self:
        """A few networks that learn much, inherit it, and are mutated gently.

        `changes` are any settings.
        """
        suited: dict[str, Any] = {
            "population": 8,
            "initial_hidden": 28,
            "activations": ["relu"],
            "initial_weight": 0.3,
            "max_species": 4,
            "species_threshold": 0.3,
            "size_penalty": 0.15,
            "weight_decay": 15.0,
            "parent_share": 0.25,
            "crossover_rate": 0.0,
            "topology_rate": 1.0,
            "new_weight": 0.1,
            "weight_step": 0.01,
            "own_step_rate": 1.0,
            "difference_rate": 0.0,
            "restart_after": None,
            "learning_steps": 300,
            "learning_rate": 0.03,
            "learning_share": 1.0,
        }
        return cls(**suited | changes)
