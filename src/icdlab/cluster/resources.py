"""The `resources` section of `params.yaml`, and what a trial asks of Ray. Nothing here changes which trials exist."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from icdlab.errors import IcdlabError
from icdlab.settings import Settings

CPUS_BESIDE_A_GPU = 2
SHARES = (0.125, 0.25, 0.5, 1.0)  # of a card; these always add up to whole ones
HEADROOM = 1.25  # for the allocator's gaps
Share = Annotated[float, Field(ge=0, le=1)]
Amounts = Mapping[str, float]  # of `CPU` and `GPU`, on a node or in a request


class ResourceSettings(Settings):
    cpus: int | None = Field(None, ge=1)  # per trial; an even share unless given
    gpus: Share | dict[str, Share] | None = None  # per trial, for all variants or by name; what it needs unless given
    checkpoint_seconds: float = Field(30.0, gt=0)  # at least; large models save less often
    store: Path = Path(".icdlab/store")
    address: str | None = Field(None, pattern=r"^(auto|[\w.-]+:\d{1,5})$")  # of a Ray cluster's head
    storage: str | None = Field(None, pattern=r"^(/.+|s3://[\w.-]+(/.*)?)$")  # that the cluster's nodes share

    @model_validator(mode="after")
    def _together(self) -> Self:
        if bool(self.address) != bool(self.storage):
            raise ValueError("a cluster needs both an address and storage: a mounted folder, or s3://BUCKET/PREFIX")
        return self

    def request(self, variant: str, gpu_share: float, nodes: Sequence[Amounts], trials: int) -> dict[str, float]:
        """`gpu_share` is the model's need, or 0 if it uses no GPU. Ray would wait for ever on what no node has."""
        has_gpus = any(node.get("GPU") for node in nodes)
        given = self.gpus.get(variant) if isinstance(self.gpus, dict) else self.gpus
        gpu = gpu_share * has_gpus if given is None else given * (gpu_share > 0)
        sizes = [int(node["CPU"]) for node in nodes if node.get("CPU")] or [1]
        even = min(*sizes, sum(sizes) // trials)
        if gpu:
            shares = [int(node.get("CPU", 0) * gpu / node["GPU"]) for node in nodes if node.get("GPU")]
            even = min([CPUS_BESIDE_A_GPU, *shares])
        request = {"CPU": self.cpus or max(1, even), "GPU": gpu}
        if not fits(request, nodes):
            offered = "; ".join(sorted(set(map(spelled, nodes))))
            raise IcdlabError(f"resources: {variant} asks for {spelled(request)}, and no node has that ({offered})")
        return request


def share_of_card(needed: float, card: float) -> float:
    """From bytes."""
    return next((share for share in SHARES if needed * HEADROOM <= share * card), 1.0)


def fits(request: Amounts, nodes: Sequence[Amounts]) -> bool:
    return any(all(node.get(kind, 0) >= amount for kind, amount in request.items()) for node in nodes)


def spelled(amounts: Amounts) -> str:
    return f"{amounts.get('CPU', 0):g} CPUs and {amounts.get('GPU', 0):g} GPUs"
