"""A user's file that a model's settings name. As a feature, it reaches workers that cannot see the user's disk."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from icdlab.features.spec import FeatureInputs, FeatureSpec


class FileSpec(FeatureSpec):
    path: Path

    def also_reads(self, inputs: FeatureInputs) -> str:
        return inputs.files.hash(self.path)

    def build(self, inputs: FeatureInputs, needed: Mapping[str, Path], out: Path) -> None:
        shutil.copyfile(inputs.files.require(self.path), out / self.path.name)


class FolderSpec(FileSpec):
    def build(self, inputs: FeatureInputs, needed: Mapping[str, Path], out: Path) -> None:
        shutil.copytree(inputs.files.require(self.path), out, copy_function=shutil.copyfile, dirs_exist_ok=True)
