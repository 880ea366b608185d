"""Check every setting before any work is done, and list the variants and features to come."""

from dataclasses import asdict

from icdlab.files.atomic import write_json
from icdlab.files.hashing import hash_value
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace
from icdlab.workspace.params import parse_params


def run(workspace: Workspace) -> None:
    variants = parse_params(workspace.params).variants()
    features = {hash_value(feature): feature for variant in variants for feature in variant.features.values()}
    write_json(workspace / at.VARIANTS, list(map(asdict, variants)))
    write_json(workspace / at.FEATURE_PLAN, dict(sorted(features.items())))
