"""The lock, the conda environment and the package's metadata stay in step."""

import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import version

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

import peakzoom


@pytest.fixture
def project(root):
    return tomllib.loads((root / "pyproject.toml").read_text())["project"]


@pytest.fixture
def pins(root):
    lines = map(Requirement, (root / "requirements.lock").read_text().splitlines())
    return {
        canonicalize_name(line.name): str(line.specifier).removeprefix("==")
        for line in lines
        if line.marker is None or line.marker.evaluate()
    }


def test_lock_pins_every_line_and_holds_no_address(root):
    for line in (root / "requirements.lock").read_text().splitlines():
        assert "://" not in line
        assert [pin.operator for pin in Requirement(line).specifier] == ["=="]


def test_lock_satisfies_the_dependencies_that_make_installs(project, pins):
    extras = project["optional-dependencies"]  # `make` installs these two only
    groups = [project["dependencies"], extras["paper"], extras["dev"]]
    for requirement in (Requirement(line) for group in groups for line in group):
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier


def test_installed_versions_are_the_locked_ones(pins):
    assert {name: version(name) for name in pins} == pins


def test_conda_environment_takes_every_python_package_from_the_lock(root, project):
    python, *programs, pip = yaml.safe_load((root / "environment.yml").read_text())["dependencies"]
    assert python.removeprefix("python=") in SpecifierSet(project["requires-python"])
    assert programs == ["pip", "tectonic"]
    assert pip == {"pip": ["-r requirements.lock", "-e ."]}


def test_one_python_version(root, project):
    required = (root / ".python-version").read_text().strip()
    assert project["requires-python"] == f">={required}"
    assert f"python={required}" in (root / "environment.yml").read_text()


@pytest.fixture
def checkout(root, tmp_path):
    """A copy of the set-up files, with an up-to-date `.venv` of this Python."""
    for name in ("Makefile", ".python-version", "pyproject.toml", "requirements.lock"):
        shutil.copy(root / name, tmp_path)
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/bin/python").symlink_to(sys.executable)
    (tmp_path / ".venv/installed").touch()
    return tmp_path


def run_make(checkout, *arguments):
    return subprocess.run(["make", *arguments], cwd=checkout, capture_output=True, text=True)


def test_a_venv_is_recreated_only_if_it_has_another_python(checkout):
    commands = run_make(checkout, "--dry-run", "lint").stdout
    assert "venv --clear" not in commands
    assert "--requirement" not in commands

    python = checkout / ".venv/bin/python"
    python.unlink()
    python.write_text("#!/bin/sh\necho 3.11\n")
    python.chmod(0o755)
    commands = run_make(checkout, "--dry-run", "lint").stdout
    assert commands.index("venv --clear") < commands.index("--requirement")

    run = run_make(checkout, "lint", f"PYTHON={python}")
    assert run.returncode
    assert f"but {python} is 3.11" in run.stderr


def test_make_lock_upgrades_without_installing_the_old_lock(checkout):
    (checkout / ".venv/installed").unlink()
    commands = run_make(checkout, "--dry-run", "lock").stdout
    assert "--upgrade" in commands
    assert "--requirement" not in commands


def test_one_version_number(root, project):
    citation = yaml.safe_load((root / "CITATION.cff").read_text())
    assert project["version"] == citation["version"] == peakzoom.__version__


@pytest.mark.parametrize(
    ("programs", "status", "message"),
    [
        ({"latexmk": ""}, 0, ""),
        ({"tectonic": ""}, 0, ""),
        ({}, 1, "Run: micromamba install -c conda-forge tectonic"),
        ({"apt-get": "", "id": "echo 1000", "sudo": "exit 1"}, 1, "Run: sudo apt-get update &&"),
        ({"apt-get": 'echo "apt $*" >&2', "id": "echo 0"}, 0, "apt install -y"),
    ],
)
def test_latex_is_found_installed_or_asked_for(root, tmp_path, programs, status, message):
    (tmp_path / "env").symlink_to(shutil.which("env"))
    for name, body in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    script = root / "workflow/scripts/ensure_latex.sh"
    run = subprocess.run(
        ["/bin/sh", script], env={"PATH": tmp_path}, capture_output=True, text=True
    )
    assert run.returncode == status
    assert message in run.stderr
    assert bool(run.stderr) == bool(message)
