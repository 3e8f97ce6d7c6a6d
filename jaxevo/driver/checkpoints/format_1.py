"""From checkpoint format 1, which named records by their classes, to format 2.

It changes only JSON, so nothing here depends on today's classes.
"""

import ast
import contextlib
import copy
import json
import re
from collections.abc import Callable, Iterable
from importlib import resources
from typing import Any

_SETTING = "the setting "
_TABLE = "the problem's table"
_LISTS = "activations", "primitives"

# Each class's record in format 2, then its fields that were renamed, or with None dropped.
_TRAINING = {"lesson": "training"}
_RECORDS: dict[str, tuple[str, dict[str, str | None]]] = {
    "Blocks": ("blocks", {}),  # which is taken apart below, and never built
    "Bounds": ("bounded actions", {}),
    "Brood": ("children", {}),
    "Choice": ("discrete actions", {}),
    "Formula": ("formulas", {"count": None}),
    "Front": ("size front", {"_problem": "problem", "_entries": "entries", "_refuted": "refuted"}),
    "GPState": ("gp", {}),
    "LearningState": ("learning gp", {}),
    "LearningTrees": ("learning trees", {"table": None, "lesson": None}),
    "Lesson": ("training", {}),
    "Library": ("subtree library", {}),
    "Lineages": ("species history", {}),
    "NEATState": ("neat", {"lineages": "history", "next_node": None}),
    "NNDTState": ("nndt", {"lineages": "history", "record": None}),
    "Networks": ("networks", {**_TRAINING, "paces": "steps"}),
    "Noise": ("weight noise", {}),
    "Residents": ("residents", {"_vacancies": None}),
    "Run": ("run", {"front": "archive", "is_whole": None}),
    "Search": ("sum search", {"workshop": "term_maker"}),
    "SumState": ("sum of blocks", {}),
    "Trees": ("trees", {**_TRAINING}),
    "Workshop": ("term maker", {}),
    "_Entry": ("entry", {"holder": "models"}),
}  # Any other has its class's name in plain words, as "node pool" for NodePool.

Fields = dict[str, Any]


def upgraded_identity(identity: dict[str, Any]) -> dict[str, Any]:
    """Settings were text among the other parts, and a file did not say what its defaults were."""
    parts = {}
    settings = {}
    for name, text in dict(identity["parts"]).items():
        if name.startswith(_SETTING):
            settings[name.removeprefix(_SETTING)] = _value(name.removeprefix(_SETTING), str(text))
        else:
            parts[name] = text
    released = json.loads((resources.files(__package__) / "format_1_defaults.json").read_text())
    defaults = released.get(parts["the algorithm"], {})
    return identity | {"parts": parts, "settings": settings, "defaults": defaults}


def upgraded_objects(
    objects: list[Any], identity: dict[str, Any], is_own: Callable[[str, Iterable[str]], bool]
) -> list[Any]:
    """`is_own(name, fields)` tells the records that are the user's, which stay as they are."""
    graph = _Graph(copy.deepcopy(objects))
    for each in graph.objects[:]:  # each comes after all that it refers to
        if each[0] == "named":  # as "Table ", "Table  #2" or "Loss squared"
            noun, *rest = each[1].split()
            each[1] = " ".join([noun.lower(), *rest])
        elif each[0] == "record" and is_own(each[1], each[2]):
            each[0] = "own"
        elif each[0] == "record":
            each[1:] = _record(graph, each[1], each[2], identity)
    return [*graph.objects, objects[-1]]


class _Graph:
    def __init__(self, objects: list[Any]) -> None:
        self.objects = objects

    def fields(self, reference: list[int]) -> Fields:
        return self.objects[reference[0]][2]

    def add(self, *description: Any) -> list[int]:
        self.objects.append(list(description))
        return [len(self.objects) - 1]

    def gather(self, name: str, old: Fields, *keys: str, **renamed: str) -> list[int]:
        """Moves fields into a new record; `renamed` is new="old". One that is absent is skipped."""
        moved = {key: key for key in keys} | renamed
        return self.add("record", name, {new: old.pop(k) for new, k in moved.items() if k in old})


def _record(graph: _Graph, kind: str, old: Fields, identity: dict[str, Any]) -> tuple[str, Fields]:
    name, changes = _RECORDS.get(kind, (re.sub(r"(?<=[a-z])(?=[A-Z])", " ", kind).lower(), {}))
    renamed = {changes.get(key, key): value for key, value in old.items()}
    fields = {key: value for key, value in renamed.items() if key is not None}
    if name == "nndt":
        graph.fields(fields["networks"]).update(steps=fields.pop("steps"), pool=fields.pop("pool"))
        fields["restarts"] = graph.gather(
            "restarts", fields, "patience", "stall", "benchmark", done="restarts"
        )
    elif name == "learning gp":
        fields["cost"] = graph.gather(
            "learning cost", fields, "least_error", "last_change", variance="cost_variance"
        )
        population = graph.gather(
            "learning population", fields, "residents", "traits", "parents", children="brood"
        )
        fields["population"] = population if fields["evaluations"] else None
    elif name == "sum of blocks":
        blocks = graph.fields(fields["blocks"])
        fields.update(searches=blocks["searches"], blocks=blocks["forest"])
    elif name == "formulas":
        fields["members"] = graph.add("tuple", [fields.pop("sums")])
    elif name == "size front" and not identity["parts"].get(_TABLE, "").endswith(" loss"):
        name = "best so far"  # only a table of numbers kept a front
        del fields["refuted"]
    return name, fields


def _value(setting: str, text: str) -> Any:
    if setting in _LISTS and text != "None":
        return text.split(", ")
    if re.match(r"(NNDT|NEAT|GP|LearningGP|SumOfBlocks)\(", text):  # within a user's algorithm
        return text.partition("(")[0]
    with contextlib.suppress(ValueError, SyntaxError, MemoryError):
        value = float(text) if text == "inf" else ast.literal_eval(text)
        if (value is None or isinstance(value, int | float)) and str(value) == text:
            return value
    return text
