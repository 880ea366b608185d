"""Say what the sweep's names stand for, and tell MLflow. Its store can be rebuilt by this stage alone."""

from icdlab.report.summary import show_summary
from icdlab.tracking.publishing import Publisher
from icdlab.tracking.registry import Registry
from icdlab.workspace import layout as at
from icdlab.workspace.champion import checked_out_champion, follow
from icdlab.workspace.layout import Workspace
from icdlab.workspace.pushing import set_guard, set_push
from icdlab.workspace.results import read_sweep, select
from icdlab.workspace.sharing import SharingSettings, require_tracker
from icdlab.workspace.views import point_views


def run(workspace: Workspace) -> None:
    sweep, tracker = read_sweep(workspace), workspace.tracker
    select(sweep.trials, sweep.evaluation).write(workspace / at.SELECTION)
    require_tracker(workspace, sweep.cohort.sensitivity)
    with tracker.open(create=True) as client:
        Publisher(sweep, tracker, client).publish()
        champion = checked_out_champion(workspace) if workspace.is_temporary else follow(workspace, client)
        if not workspace.is_temporary:
            point_views(workspace, client)
        assert champion is not None
        version = Registry(client, tracker).with_key(champion.model.key)
    # Only now that every output is of this data may a change to open data allow pushing.
    sharing = workspace.section("sharing", SharingSettings)
    set_guard(workspace, sharing.pushes_only_while_open(sweep.cohort.sensitivity))
    set_push(workspace, sharing.allows("dvc_remote", sweep.cohort.sensitivity))
    described = f"version {version.number}, {champion.model}" if version else f"{champion.model}, which is not here"
    applied = ", once this experiment is applied" if workspace.is_temporary else ""
    said = f"{described}, {champion.because}{applied}"
    show_summary(sweep.cohort, sweep.evaluation, said, champion.model.warning, f"{at.REPORT}/index.html")
