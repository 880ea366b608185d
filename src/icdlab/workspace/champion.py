"""The champion: a person's promotion, or else the best of the sweep that is checked out. MLflow's alias follows it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from icdlab.errors import describe
from icdlab.files.hashing import hash_value
from icdlab.files.records import Record
from icdlab.terminal import warn
from icdlab.tracking.registry import CHAMPION, Registry
from icdlab.tracking.tracker import Tracker
from icdlab.tracking.writers import left_behind
from icdlab.trials.selection import ModelRef
from icdlab.workspace import layout as at
from icdlab.workspace.decisions import Decisions
from icdlab.workspace.layout import Workspace
from icdlab.workspace.selection import read_selection

CHOSEN_IN_MLFLOW = "chosen in MLflow"
CHOSEN_ELSEWHERE = "chosen with `icdlab promote` in another clone"
FOLLOWED = f"{at.PRIVATE}/alias.json"


@dataclass(frozen=True)
class Champion:
    model: ModelRef
    because: str
    promoted_at: str = ""  # empty if a sweep chose it


class Followed(Record):
    """What this machine last told MLflow."""

    state: str = ""  # of the tracker and of the champion
    last_decision: str = ""  # the time of the newest that has ever been checked out here
    heeded: str = ""  # the version that a person chose in MLflow, until MLflow has been told that it is recorded


def checked_out_champion(workspace: Workspace) -> Champion | None:
    selection, latest = read_selection(workspace), Decisions(workspace / at.DECISIONS).latest
    if latest and latest.chosen:
        in_sweep = (own for own in selection.variants.values() if own.key == latest.key) if selection else iter(())
        because = CHOSEN_IN_MLFLOW if latest.reason == CHOSEN_IN_MLFLOW else "chosen with `icdlab promote`"
        return Champion(next(in_sweep, latest.chosen), because, latest.time)
    return Champion(selection.best, f"best mean {selection.metric} on validation") if selection else None


def find_champion(workspace: Workspace) -> Champion | None:
    """With MLflow's alias brought in line, if that can be done at once. No trouble of MLflow's is an error here.

    MLflow is not even imported unless something has changed.
    """
    champion, tracker = checked_out_champion(workspace), workspace.tracker
    if workspace.is_temporary or not (tracker.server or tracker.exists):
        return champion
    is_heeded = False
    try:
        is_in_step = not tracker.server and _followed(workspace).state == _state(tracker, champion)
        if is_in_step and not left_behind(tracker.journal):
            return champion
        with tracker.open_briefly() as client:
            champion, is_heeded = _heed_mlflow(workspace, client), True
            tracker.require_writable()
            _tell_mlflow(workspace, client, champion)
    except Exception as error:  # it is down, busy or damaged, or this workspace may only be read
        if not is_heeded:
            warn(f"MLflow's alias could not be checked, so the champion is the one checked out: {describe(error)}")
            return checked_out_champion(workspace)
        warn(f"MLflow's alias is left as it is until a later command: {describe(error)}")
    return champion


def follow(workspace: Workspace, client: Any) -> Champion | None:
    """Take a person's choice from MLflow, or else move its alias to the champion that is checked out."""
    champion = _heed_mlflow(workspace, client)
    _tell_mlflow(workspace, client, champion)
    return champion


def _heed_mlflow(workspace: Workspace, client: Any) -> Champion | None:
    """The champion, now that a choice made in MLflow is recorded as a promotion. It writes nothing to MLflow."""
    registry, before = Registry(client, workspace.tracker), _followed(workspace)
    champion, chosen = checked_out_champion(workspace), registry.chosen_in_mlflow()
    if chosen and chosen.number != before.heeded:
        previous = champion.model.key if champion else ""
        Decisions(workspace / at.DECISIONS).promote(chosen.model, CHOSEN_IN_MLFLOW, previous)
        before.replace(state="", heeded=chosen.number).write(workspace / FOLLOWED)
        champion = checked_out_champion(workspace)
    aliased = registry.aliased(CHAMPION) if workspace.tracker.server else None
    if aliased and registry.promoted_at() > _last_decision(workspace):
        return Champion(aliased.model, CHOSEN_ELSEWHERE, registry.promoted_at())
    return champion


def _tell_mlflow(workspace: Workspace, client: Any, champion: Champion | None) -> None:
    from icdlab.tracking.delivery import deliver_left_behind
    from icdlab.tracking.runs import Runs
    from icdlab.workspace.views import point_views

    tracker, registry = workspace.tracker, Registry(client, workspace.tracker)
    deliver_left_behind(Runs(client, tracker))
    if champion and champion.because == CHOSEN_ELSEWHERE:
        return
    # On a server, clones at different commits would otherwise pull the alias to and fro with every command.
    is_unchanged = tracker.server and _followed(workspace).state == _state(tracker, champion)
    if not (is_unchanged and registry.aliased(CHAMPION)):
        _move_alias(workspace, registry, champion)
        point_views(workspace, client)
    Followed(state=_state(tracker, champion), last_decision=_last_decision(workspace)).write(workspace / FOLLOWED)


def _last_decision(workspace: Workspace) -> str:
    latest = Decisions(workspace / at.DECISIONS).latest
    return max(_followed(workspace).last_decision, latest.time if latest else "")


def _move_alias(workspace: Workspace, registry: Registry, champion: Champion | None) -> None:
    """An alias that cannot point at the champion points at nothing, and so never at another model."""
    if champion is None:
        if not workspace.tracker.server:  # a new clone says nothing of a shared study's champion
            registry.move_alias(None, "", "")
        return
    if not registry.with_key(champion.model.key):
        _publish_pulled(workspace, registry.client)
    registry.move_alias(registry.with_key(champion.model.key), champion.because, champion.promoted_at)


def _publish_pulled(workspace: Workspace, client: Any) -> None:
    from icdlab.tracking.publishing import Publisher
    from icdlab.workspace.results import read_sweep
    from icdlab.workspace.sharing import require_tracker

    with suppress(FileNotFoundError, KeyError):  # the results are not whole; the register stage does it when they are
        sweep = read_sweep(workspace)
        require_tracker(workspace, sweep.cohort.sensitivity)
        if (workspace / at.REPORT).exists():
            Publisher(sweep, workspace.tracker, client).publish()


def _followed(workspace: Workspace) -> Followed:
    with suppress(FileNotFoundError, ValidationError):  # it is written anew
        return Followed.read(workspace / FOLLOWED)
    return Followed()


def _state(tracker: Tracker, champion: Champion | None) -> str:
    return hash_value(tracker.state, champion and [champion.model.key, champion.promoted_at])
