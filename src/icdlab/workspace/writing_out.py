"""Writing out every setting of the models in a sweep, since `dvc exp run -S` changes only what `params.yaml` holds."""

from typing import Any

from icdlab.models.recipes import recipe
from icdlab.settings import merge
from icdlab.trials.plan import Variant
from icdlab.trials.variants import INHERIT, ModelSection


def written_out(models: ModelSection, variants: list[Variant]) -> dict[str, Any]:
    """A model gets its defaults. A variant gets INHERIT, so that it goes on following the model that it extends."""
    written = {name: dict(own or {}) for name, own in models.items()}
    by_name = {variant.name: variant for variant in variants}
    for name, variant in by_name.items():
        own, (backbone, _, wrapper) = written.get(name, {}), variant.model.partition("+")
        if "extends" in own:
            written[name] = merge(own, merge(_placeholders(variant.settings), own))
        elif not wrapper:
            written[name] = merge(own, variant.settings)
        else:  # DVC cannot name a key with a plus sign, so these go under its two halves
            half = name.partition("+")[0]
            plain = recipe(backbone, code=variant.own_code).model_dump(mode="json")
            whole = recipe(variant.model, code=variant.own_code).model_dump(mode="json")
            written[half] = merge(plain, written.get(half, {}))
            written[wrapper] = merge({key: whole[key] for key in whole if key not in plain}, written.get(wrapper, {}))
    return written


def _placeholders(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: _placeholders(value) if isinstance(value, dict) else INHERIT for key, value in settings.items()}
