"""Check every setting before any work is done, and list the variants and features to come."""

from icdlab.files.hashing import hash_value
from icdlab.files.records import write_list
from icdlab.workspace import layout as at
from icdlab.workspace.layout import Workspace
from icdlab.workspace.params import parse_params


def run(workspace: Workspace) -> None:
    variants = parse_params(workspace.params).variants(workspace)
    features = {hash_value(own.as_json()): own for variant in variants for own in variant.features.values()}
    write_list(workspace / at.VARIANTS, variants)
    write_list(workspace / at.FEATURE_PLAN, [features[name] for name in sorted(features)])
