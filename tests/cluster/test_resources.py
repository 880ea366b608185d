import os

import pytest
from building import toy_settings

from icdlab.cluster.resources import ResourceSettings, share_of_card
from icdlab.cluster.staging import SharedStaging
from icdlab.cluster.storage import Storage
from icdlab.errors import IcdlabError
from icdlab.models.recipes import recipe
from icdlab.trials.store import Store
from icdlab.workspace.params import preset_params

MIXED = [{"CPU": 4}, {"CPU": 32, "GPU": 2}]


@pytest.mark.parametrize(
    ("settings", "share", "nodes", "expected"),
    [
        ({}, 0.25, [{"CPU": 16}], (4, 0)),
        ({}, 0, MIXED, (4, 0)),
        ({}, 0.25, MIXED, (2, 0.25)),
        ({}, 0.25, [{"CPU": 4, "GPU": 1}], (1, 0.25)),
        ({"gpus": 0.5}, 0, MIXED, (4, 0)),
        ({"gpus": {"caml": 0.1}, "cpus": 3}, 0.25, MIXED, (3, 0.1)),
        ({"gpus": {"laat": 0.1}}, 1, [{"memory": 1}, *MIXED], (2, 1)),
    ],
)
def test_what_a_trial_asks_for(settings, share, nodes, expected):
    assert tuple(ResourceSettings(**settings).request("caml", share, nodes, trials=4).values()) == expected


@pytest.mark.parametrize(
    ("settings", "nodes"), [({"gpus": 0.5}, MIXED[:1]), ({"cpus": 8}, [{"CPU": 8}, {"CPU": 4, "GPU": 1}])]
)
def test_what_no_single_node_has_is_refused(settings, nodes):
    with pytest.raises(IcdlabError, match="no node has that"):
        ResourceSettings(**settings).request("caml", 0.25, nodes, 4)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"resources": {"address": "head:6379"}}, "both an address and storage"),
        ({"resources": {"address": "auto", "storage": "/mnt/lab"}}, "set sharing.cluster to true"),
        ({"resources": {"gpus": {"cmal": 0.5}}}, "no model 'cmal'"),
        ({"tracking": {"uri": "https://lab.example", "name": "study"}}, "set sharing.tracker to true"),
        ({"tracking": {"uri": "https://lab.example"}}, "a name of its own"),
        ({"tracking": {"uri": "https://me:SECRET@lab.example", "name": "study"}}, "without a password"),
    ],
)
def test_nothing_leaves_the_machine_by_accident(changes, message):
    with pytest.raises(IcdlabError, match=message) as raised:
        preset_params("table", changes)
    assert "SECRET" not in str(raised.value)


def test_open_data_needs_no_permission():
    assert preset_params("demo", {"resources": {"address": "auto", "storage": "s3://lab/x"}}).resources.address


def test_old_checkpoints_leave_shared_storage(tmp_path):
    (tmp_path / "running").mkdir()
    for key in ("planned", "recent", "old"):
        (tmp_path / "running" / key).touch()
        os.utime(tmp_path / "running" / key, None if key == "recent" else (0, 0))
    SharedStaging(Store(tmp_path / "store"), Storage(str(tmp_path)), "w").forget_checkpoints({"planned"})
    assert {path.name for path in (tmp_path / "running").iterdir()} == {"planned", "recent"}


def test_storage_that_fails_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(IcdlabError, match=r"resources\.storage could not be used"):
        Storage(str(tmp_path / "file")).put(tmp_path / "file", "trials/key")


def test_a_trials_share_of_a_card_follows_from_what_it_needs(bench):
    def needs(name, changes=None):
        settings = recipe(name, toy_settings(name, changes))
        return settings.gpu_memory(bench.data(settings)) / 2**30

    assert {share_of_card(needs(name), 80) for name in ("caml", "laat+mcda", "shifamind", "kept", "gki-icd")} == {0.125}
    wide = {"encoder": {"config": {"hidden_size": 256, "intermediate_size": 1024, "num_hidden_layers": 8}}}
    small, large = (needs("shifamind", wide | {"training": {"batch_size": size}}) for size in (8, 200))
    assert (share_of_card(small, 8), share_of_card(large, 8)) == (0.25, 1) and needs("tfidf") > 80
