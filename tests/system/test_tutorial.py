"""The tutorial, as it is written, on the real corpora."""

import re

import pytest
from building import REAL_DATA, REPOSITORY
from playwright.sync_api import expect
from processes import latex_problems, run

pytestmark = pytest.mark.system


@pytest.mark.skipif(not (REAL_DATA / "codiesp").exists(), reason="ICDLAB_TEST_DATA does not hold the corpora")
def test_one_study_from_training_to_a_table(tmp_path, page):
    (tmp_path / "codiesp").symlink_to(REAL_DATA / "codiesp")
    (tmp_path / "visits.csv").symlink_to(REAL_DATA / "aci-icd10/notes.csv")
    steps = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "docs/tutorial.md").read_text(), re.S)
    identity = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    shown = run(tmp_path, "bash", "-euo", "pipefail", "-c", "\n".join(steps), **identity)
    (tmp_path / "shown.txt").write_text(shown)
    assert "delivers a precision of 0.8" in shown and "How the notes differ" in shown
    assert latex_problems([tmp_path / "leaderboard.tex"], tmp_path) == []

    page.goto((tmp_path / "study/evaluations/val/errors.html").as_uri())
    page.get_by_role("button", name="Misses").click()
    misses = list(map(int, page.locator("#codes td:nth-child(6)").all_inner_texts()))
    assert misses == sorted(misses, reverse=True) and misses[0] > 0
    code = page.locator("#codes button").first
    code.click()
    expect(page.locator("#examples")).to_contain_text(f"{code.inner_text()} missed")
