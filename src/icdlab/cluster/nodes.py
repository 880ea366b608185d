"""The nodes of the Ray cluster in use. Import this only inside `connect`."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from icdlab.cluster.resources import Amounts
from icdlab.cluster.staging import SharedStaging, Staging
from icdlab.errors import IcdlabError, describe
from icdlab.training.device import Card, device_name, usable_card
from icdlab.trials.job import Job

ANSWER_SECONDS = 300


def sizes(with_gpus: bool) -> list[Amounts]:
    return [node["Resources"] | ({} if with_gpus else {"GPU": 0}) for node in ray.nodes() if node["Alive"]]


def smallest_card(say: Callable[[str], None]) -> Card | None:
    """None unless torch can use the GPUs. Ray also counts those behind an old driver or a CPU build, and Apple's."""
    task = ray.remote(num_cpus=0, num_gpus=0.001, max_calls=1)(usable_card)
    cards = {
        _name(node): ray.get(_on(node, task).remote())
        for node in ray.nodes()
        if node["Alive"] and node["Resources"].get("GPU")
    }
    usable, unusable = [card for card in cards.values() if card], [name for name, card in cards.items() if not card]
    if usable and unusable:  # Ray would send trials there all the same
        raise IcdlabError(
            f"node {unusable[0]}: torch cannot use its GPUs; mend its driver, or start it with --num-gpus=0"
        )
    if unusable:
        say("Torch cannot use the GPUs that Ray found, so every trial runs on CPUs.")
    return min(usable, key=lambda card: card.memory, default=None)


def here(staging: Staging) -> str:
    """A worker's place, for a line of progress."""
    gpu, node = os.environ.get("CUDA_VISIBLE_DEVICES"), ray.get_runtime_context().get_node_id()[:6]
    place = f" on node {node}" if isinstance(staging, SharedStaging) else ""
    return f"{place} with GPU {gpu} ({device_name()})" if gpu else place


@contextmanager
def supplied(staging: Staging, jobs: Sequence[Job]) -> Iterator[None]:
    """Within this, every node can reach the jobs' inputs. Afterwards none keeps a copy."""
    if not isinstance(staging, SharedStaging):
        yield
        return
    inputs = sorted({folder for job in jobs for folder in job.inputs})
    staging.send(inputs)
    if problems := _on_each(partial(staging.check_node, inputs)):
        raise IcdlabError(problems[0])
    try:
        yield
    finally:
        _on_each(staging.clear_node)


def _on_each(work: Callable[[], None]) -> list[str]:
    """Run something once on each node that can take trials, and return what went wrong."""
    task, problems = ray.remote(num_cpus=0, max_retries=0, max_calls=1)(_attempt), []
    answers = {
        _name(node): _on(node, task).remote(work)
        for node in ray.nodes()
        if node["Alive"] and node["Resources"].get("CPU")
    }
    for name, answer in answers.items():
        try:
            problem = ray.get(answer, timeout=ANSWER_SECONDS)
        except ray.exceptions.RayError as error:
            problem = f"icdlab did not start ({type(error).__name__}); install the same packages there as here"
        problems += [f"node {name}: {problem}"] if problem else []
    return problems


def _name(node: dict[str, Any]) -> str:
    return f"{node['NodeManagerHostname']} {node['NodeID'][:6]}"


def _on(node: dict[str, Any], task: Any) -> Any:
    return task.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False))


def _attempt(work: Callable[[], None]) -> str | None:
    try:
        work()
    except Exception as error:
        return describe(error)
    return None
