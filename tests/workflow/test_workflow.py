"""The real workflow on the quick config, in a copy of the project that the tests may damage."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

from peakzoom.reproduce import reproduce

pytestmark = pytest.mark.xdist_group("workflow")

FIRST_CHAPTER = "chapters=[two_stage]"


@pytest.fixture(scope="module")
def project(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder with spaces")
    shutil.copytree(root / "src", folder / "src")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder / "src"))
        assert reproduce(folder, quick=True) == folder / "results/quick/report.pdf"
        yield folder


def command(*arguments, target="all"):
    quick = ["--configfile", "config/quick.yaml"]
    return [sys.executable, "-m", "snakemake", target, *quick, *arguments]


def snakemake(project, *arguments, target="all", succeeds=True):
    run = subprocess.run(
        command(*arguments, target=target), cwd=project, capture_output=True, text=True
    )
    assert (run.returncode == 0) == succeeds, run.stdout + run.stderr
    return run.stdout + run.stderr


def planned(project, *arguments):
    return set(re.findall(r"rule (\w+):", snakemake(project, "--dry-run", *arguments)))


@contextmanager
def edited(path, old, new):
    text, before = path.read_text(), path.stat()
    assert old in text
    path.write_text(text.replace(old, new))
    try:
        yield
    finally:
        path.write_text(text)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_the_report_is_typeset_without_warnings(project):
    assert (project / "results/quick/report.pdf").read_bytes().startswith(b"%PDF")
    log = (project / "results/quick/latex/main.log").read_text(errors="replace")
    assert not re.findall(r".*(?:Warning|Overfull).*", log)


def test_every_figure_and_table_is_shown_and_referred_to(project):
    text = "".join(path.read_text() for path in (project / "paper").glob("*.tex"))
    for folder in ("figures", "tables"):
        for exhibit in (project / "results/quick" / folder).iterdir():
            assert f"{{{exhibit.stem}}}" in text
    for label in re.findall(r"\\label\{((?:fig|tab):.*?)\}", text):
        assert f"ref{{{label}}}" in text


def test_a_quick_run_keeps_to_its_folder_and_records_itself(project):
    assert not (project / "figures").exists()
    assert not (project / "paper/peakzoom.pdf").exists()
    record = json.loads((project / "results/quick/provenance.json").read_text())
    assert record["seed"] == record["config"]["seed"]
    assert record["packages"]["numpy"] == np.__version__


def test_a_second_run_does_nothing(project):
    assert "Nothing to be done" in snakemake(project)


def test_the_run_matches_the_committed_results(project):
    assert "Verified" in snakemake(project, target="verify")


def test_a_setting_reruns_what_depends_on_it(project):
    rules = planned(project, "--config", "two_stage={deltas: [0.05, 0.1]}")
    assert {"two_stage_delta_sweep", "two_stage_sweeps_figure", "typeset"} <= rules
    assert not {"two_stage_span_sweep", "two_stage_comparison"} & rules


def test_the_comparator_table_reruns_its_summaries_and_no_simulation(project):
    with edited(project / "reference/comparators.csv", "cpu_seconds", "seconds"):
        rules = planned(project)
    assert {"self_tuning_regret_ratios", "self_tuning_tables", "typeset"} <= rules
    assert not {"self_tuning_runs", "self_tuning_random_runs", "self_tuning_peers"} & rules


def test_reserved_problem_seeds_are_refused(project):
    setting = "self_tuning={random: {first_seed: 1000000}}"
    assert "first_seed" in snakemake(project, "--dry-run", "--config", setting, succeeds=False)


def test_a_misspelt_setting_is_refused(project):
    assert "'rnus'" in snakemake(project, "--config", "two_stage={rnus: 5}", succeeds=False)


def test_a_killed_run_resumes_to_the_same_bytes_however_it_is_split(project):
    settings = ["--config", FIRST_CHAPTER, "output=results/split", "jobs=2"]
    split, whole = project / "results/split", project / "results/quick"
    with subprocess.Popen(command(*settings), cwd=project, start_new_session=True) as run:
        while run.poll() is None and len(list(split.rglob("*.csv"))) < 3:
            time.sleep(0.02)
        os.killpg(run.pid, signal.SIGKILL)
    assert not (split / "report.pdf").exists()

    snakemake(project, "--cores", "3", *settings)

    results = [*split.glob("two_stage/*.csv"), *split.glob("figures/*")]
    assert len(results) >= 13
    for path in results:
        assert path.read_bytes() == (whole / path.relative_to(split)).read_bytes(), path


def test_a_broken_estimator_is_rerun_and_caught(project):
    estimator = project / "src/peakzoom/fixed_designs/box_maximum.py"
    with edited(estimator, "surface.centre + z *", "surface.centre + 0.5 * z *"):
        rules = planned(project)
        assert "two_stage_comparison" in rules
        assert not any(rule.startswith("diffusion") for rule in rules)

        # Under another seed, where the check is the weaker one.
        settings = ["--config", FIRST_CHAPTER, "output=results/broken", "seed=1"]
        account = snakemake(project, *settings, target="verify", succeeds=False)
    assert "DIFFERS    two_stage.two.right_mse" in account
    assert "DIFFERS    two_stage.single" not in account


def test_reproduce_leaves_a_folder_with_other_work_alone(tmp_path):
    (tmp_path / "Snakefile").write_text("mine")
    with pytest.raises(ValueError, match="already holds Snakefile"):
        reproduce(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["Snakefile"]
