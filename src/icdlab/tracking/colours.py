"""A colour for each variant in MLflow's charts, as far as can be from those of the variants before it."""

from functools import cache
from itertools import product
from typing import Any

import numpy as np

from icdlab.files.hashing import hash_value

ORDER = "mlflow.icdlab.variants"  # an experiment's tag; the UI hides those that begin so
FIRST = (31, 95, 168)


def colour_of(variant: str, client: Any, experiment: str) -> str:
    """Variants take colours in the order in which the experiment first saw them, and keep them."""
    colours, name = _palette(), hash_value(variant)[:6]
    known = client.get_experiment(experiment).tags.get(ORDER, "").split()
    if name not in known and len(known) < len(colours):
        known.append(name)
        client.set_experiment_tag(experiment, ORDER, " ".join(known))
    return colours[known.index(name) if name in known else int(name, 16) % len(colours)]


@cache
def _palette() -> list[str]:
    """Each is the farthest from all before it, among colours that show on a light and on a dark background."""
    cube = np.array([FIRST, *product(range(0, 256, 51), repeat=3)])
    brightness = cube @ [0.299, 0.587, 0.114]
    candidates, order = cube[(brightness > 50) & (brightness < 190)], [0]
    apart = np.square(candidates[:, None] - candidates) @ [3, 4, 2]  # roughly as the eye weighs red, green and blue
    while len(order) < len(candidates):
        order.append(int(apart[order].min(axis=0).argmax()))
    return ["#{:02x}{:02x}{:02x}".format(*colour) for colour in candidates[order]]
