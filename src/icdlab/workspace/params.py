"""All of `params.yaml`: checking it whole, and writing it from a preset."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from icdlab.cluster.resources import ResourceSettings
from icdlab.concepts.annotation import ConceptSettings
from icdlab.data.cohort import CohortSettings
from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.reading import source_of
from icdlab.data.validation.settings import ValidationSettings
from icdlab.errors import IcdlabError
from icdlab.evaluation.settings import EvaluationSettings
from icdlab.explain.settings import ExplainSettings
from icdlab.settings import Settings, merge, parse
from icdlab.tracking.tracker import TrackingSettings
from icdlab.trials.earlier import with_stored_code_hash
from icdlab.trials.plan import SweepSettings, Variant, plan
from icdlab.trials.space import SearchSettings
from icdlab.trials.store import Store
from icdlab.trials.variants import INHERIT, define
from icdlab.workspace.layout import FORMAT, PARAMS, KnowledgeSettings, Workspace
from icdlab.workspace.own_models import read_code
from icdlab.workspace.sharing import SharingSettings

PRESET_FOLDER = Path(__file__).parent / "presets"
PRESETS = sorted(path.stem for path in PRESET_FOLDER.glob("[!_]*.yaml"))
HEADER = "# The settings of this workspace. docs/settings.md in icdlab's repository explains each.\n"


class Params(Settings):
    format: int
    preset: str
    source: SourceSettings
    knowledge: KnowledgeSettings = KnowledgeSettings()
    cohort: CohortSettings = CohortSettings()
    concepts: ConceptSettings = ConceptSettings()
    validation: ValidationSettings = ValidationSettings()
    sweep: SweepSettings
    resources: ResourceSettings = ResourceSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    explain: ExplainSettings = ExplainSettings()
    tracking: TrackingSettings = TrackingSettings()
    sharing: SharingSettings = SharingSettings()
    search: dict[str, SearchSettings] = {}
    models: dict[str, dict[str, Any] | None] = {}

    def variants(self, workspace: Workspace) -> list[Variant]:
        store = Store(workspace.home / self.resources.store.expanduser())
        planned = plan(self.sweep, self.models, self.search, partial(read_code, workspace))
        return [with_stored_code_hash(store, variant) for variant in planned]


def parse_params(values: Mapping[str, Any]) -> Params:
    params: Params = parse(Params, values, PARAMS)
    source_of(params.source)
    if params.resources.address:
        params.sharing.require("cluster", params.source.sensitivity)
    if params.tracking.uri:
        params.sharing.require("tracker", params.source.sensitivity)
    for name in params.resources.gpus if isinstance(params.resources.gpus, dict) else ():
        _require_model(name, "resources.gpus", params)
    if params.evaluation.reference:
        _require_model(params.evaluation.reference, "evaluation.reference", params)
    for place, claim in enumerate(params.evaluation.claims):
        for name in claim.models:
            _require_model(name, f"evaluation.claims.{place}", params)
    return params


def _require_model(name: str, setting: str, params: Params) -> None:
    try:
        define(name, params.models)
    except IcdlabError as error:
        raise IcdlabError(f"{PARAMS}: {setting}: {error}") from None


def preset_params(name: str, changes: Mapping[str, Any]) -> Params:
    if name not in PRESETS:
        raise IcdlabError(f"there is no preset '{name}'; choose from {', '.join(PRESETS)}")
    return parse_params(merge({"format": FORMAT, "preset": name} | _read_preset(name), changes))


def params_yaml(params: Params) -> str:
    """Every section in full, so that users see what there is and `dvc exp run -S` finds it."""
    sections = json.loads(params.model_dump_json())
    dumped = (yaml.dump({key: value}, Dumper=_Dumper, sort_keys=False, width=100) for key, value in sections.items())
    return HEADER + "\n".join(dumped)


def _read_preset(name: str) -> dict[str, Any]:
    own = yaml.safe_load((PRESET_FOLDER / f"{name}.yaml").read_bytes())
    included: dict[str, Any] = {}
    for other in own.pop("include", []):
        included = merge(included, _read_preset(other))
    return merge(included, own)


class _Dumper(yaml.SafeDumper):
    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> yaml.SequenceNode:
        """On one line, unless it lists mappings."""
        return super().represent_sequence(tag, sequence, flow_style=not any(isinstance(own, dict) for own in sequence))

    def represent_mapping(self, tag: str, mapping: Any, flow_style: bool | None = None) -> yaml.MappingNode:
        """A variant is mostly placeholders, so it is written tightly."""
        return super().represent_mapping(tag, mapping, flow_style=INHERIT in mapping.values() or flow_style)
