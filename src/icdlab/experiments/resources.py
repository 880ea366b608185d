"""The `resources` section of `params.yaml`. Nothing in it changes which trials there are."""

from pathlib import Path

from pydantic import Field

from icdlab.settings import Settings


class ResourceSettings(Settings):
    cpus: int | None = Field(None, ge=1)  # per trial; an even share unless given
    gpus: float | None = Field(None, ge=0, le=1)  # per trial; a whole one, where there is any, unless given
    checkpoint_seconds: float = Field(30.0, gt=0)  # at least; large models save less often
    store: Path = Path(".icdlab/store")
