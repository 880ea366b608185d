"""Nothing in infra/ can be run in a test, so it is linted, and checked for what would make it unsafe."""

import re
import runpy
import shutil
import sys
import tomllib
from importlib.metadata import packages_distributions
from unittest.mock import Mock

import kubernetes_validate
import pytest
import yaml
from building import REPOSITORY
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from processes import run

from icdlab.offline import TELEMETRY_OFF

INFRA = REPOSITORY / "infra"
SECRETS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "POSTGRES_PASSWORD")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on PATH")


@needs("shellcheck")
def test_the_scripts_pass_shellcheck():
    assert run(REPOSITORY, "shellcheck", "infra/slurm.sbatch", ".ci/run") == ""


@needs("docker-compose")
def test_compose_needs_every_secret_and_publishes_on_loopback_only():
    given = dict.fromkeys(SECRETS, "chosen")
    for name in SECRETS:
        assert name in run(INFRA, "docker-compose", "config", status=1, **given | {name: ""})
    services = yaml.safe_load(run(INFRA, "docker-compose", "config", **given))["services"]
    assert [port["host_ip"] for service in services.values() for port in service.get("ports", [])] == ["127.0.0.1"] * 2


def test_the_pods_are_valid_and_not_root():
    job, policy = yaml.safe_load_all((INFRA / "kuberay.yaml").read_text())
    cluster = job["spec"]["rayClusterSpec"]
    pods = [group["template"] for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"])]
    for resource in (policy, *({"apiVersion": "v1", "kind": "Pod"} | pod for pod in pods)):
        kubernetes_validate.validate(resource, "1.33", strict=True)
    assert all(pod["spec"]["securityContext"]["runAsNonRoot"] for pod in pods)
    assert f"ray=={cluster['rayVersion']}\n" in (REPOSITORY / "requirements.lock").read_text()


def test_no_image_runs_as_root():
    stages = dict(
        re.findall(r"^FROM \S+ AS (\w+)\n(.*?)(?=^FROM |\Z)", (INFRA / "Dockerfile").read_text(), re.M | re.S)
    )
    assert [re.findall(r"^USER (.*)", stages[name], re.M) for name in ("cpu", "cuda", "mlflow")] == [["1000"]] * 3


def test_what_other_programs_do_with_these_files():
    job, _ = yaml.safe_load_all((INFRA / "kuberay.yaml").read_text())
    assert not set(job["spec"]["entrypoint"]) & set("&;|")  # KubeRay appends it to `ray job submit --`
    assert re.search(r"^\s*srun .*--cpus-per-task=", (INFRA / "slurm.sbatch").read_text(), re.M)
    base = (INFRA / "Dockerfile").read_text().partition("AS mlflow")[0]
    assert [name for name in TELEMETRY_OFF if f"{name}=" not in base] == []


def test_an_installation_on_windows_stops_and_says_why(monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    monkeypatch.setitem(sys.modules, "hatchling.builders.hooks.plugin.interface", Mock())
    with pytest.raises(SystemExit, match="WSL"):
        runpy.run_path(REPOSITORY / "hatch_build.py")


def test_everything_asks_for_the_one_version_of_python():
    version, project = (REPOSITORY / ".python-version").read_text().strip(), (REPOSITORY / "pyproject.toml").read_text()
    settings, dockerfile = tomllib.loads(project), (INFRA / "Dockerfile").read_text()
    assert settings["project"]["requires-python"].startswith(f">={version},")
    assert settings["tool"]["ruff"]["target-version"] == f"py{version.replace('.', '')}"
    assert settings["tool"]["mypy"]["python_version"] == version and f"FROM python:{version}-" in dockerfile


def test_the_cuda_image_has_the_compiler_that_triton_needs():
    assert " gcc " in (INFRA / "Dockerfile").read_text().partition("AS cuda")[2].partition("\nFROM ")[0]


def test_without_that_python_make_says_how_to_get_it_and_makes_nothing(tmp_path):
    for name in ("Makefile", "pyproject.toml", "requirements.lock"):
        shutil.copy(REPOSITORY / name, tmp_path)
    (tmp_path / ".python-version").write_text("3.99\n")
    output = run(tmp_path, "env", "-u", "PYTHON", "-u", "MAKEFLAGS", "make", "run", status=1)
    assert "icdlab needs Python 3.99: get it with" in output and not (tmp_path / ".venv").exists()


def test_every_library_that_the_source_imports_is_declared():
    needs = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]["dependencies"]
    declared, owners = {canonicalize_name(Requirement(own).name) for own in needs}, packages_distributions()
    source = "".join(path.read_text() for path in (REPOSITORY / "src").rglob("*.py"))
    imported = set(re.findall(r"^ *(?:import|from(?= \S+ import)) (\w+)", source, re.M)) - sys.stdlib_module_names
    assert not [name for name in imported - {"icdlab"} if declared.isdisjoint(map(canonicalize_name, owners[name]))]
