"""A user's file that a model's settings name. As a feature, it reaches workers that cannot see the user's disk."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from icdlab.errors import IcdlabError
from icdlab.features.spec import FeatureSpec, Material
from icdlab.files.hashing import hash_file


class FileSpec(FeatureSpec):
    path: Path

    def outside_inputs(self, material: Material) -> str:
        if not material.locate(self.path).is_file():
            raise IcdlabError(f"{self.path}: no such file")
        return hash_file(material.locate(self.path))

    def build(self, material: Material, needed: Mapping[str, Path], out: Path) -> None:
        shutil.copyfile(material.locate(self.path), out / self.path.name)
