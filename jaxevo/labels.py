"""What a model's inputs and outputs mean to the user."""

import dataclasses
from typing import Any

from jaxevo.actions import Actions, actions_from_record


@dataclasses.dataclass(frozen=True)
class Labels:
    inputs: tuple[str, ...] | None = None
    target: str | None = None
    classes: tuple[Any, ...] | None = None  # of a classifier, in the order of its outputs
    actions: Actions | None = None  # of a policy

    def to_record(self) -> dict[str, Any]:
        def plain(label: Any) -> Any:
            return label if isinstance(label, str | int | float) else str(label)

        classes = self.classes and [plain(label) for label in self.classes]
        actions = self.actions and self.actions.to_record()
        return {
            "inputs": self.inputs,
            "target": self.target,
            "classes": classes,
            "actions": actions,
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], inputs: int, outputs: int) -> "Labels":
        names, target, classes = record["inputs"], record["target"], record["classes"]
        if names is not None and [type(name) for name in names] != [str] * inputs:
            raise ValueError(f"its labels must name {inputs} inputs")
        if classes is not None and len(classes) != max(2, outputs):
            raise ValueError(f"its labels must name {max(2, outputs)} classes")
        actions = actions_from_record(record["actions"], outputs) if record.get("actions") else None
        return cls(
            names and tuple(names), target and str(target), classes and tuple(classes), actions
        )
