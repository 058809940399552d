"""Rebuild the paper in a directory of the user's choice, from the installed package."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

_PACKAGE = Path(__file__).parent
_WORKFLOW = (
    "workflow",
    "Snakefile",
    "requirements.lock",
    "config",
    "profiles",
    "paper",
    "reference",
)
_OUTPUTS = ("figures", "results")
_PAPER_EXTRA = ("snakemake", "nilearn", "sklearn", "cma", "noisyopt")


def latex_command() -> list[str]:
    """The command that typesets a LaTeX file on this machine."""
    if shutil.which("latexmk"):
        return ["latexmk", "-pdf", "-interaction=nonstopmode", "-halt-on-error"]
    if shutil.which("tectonic"):
        return ["tectonic", "--keep-logs"]
    raise RuntimeError(
        "the report needs latexmk or tectonic. On Debian or Ubuntu, run: "
        "sudo apt-get install --no-install-recommends texlive-latex-recommended latexmk"
    )


def reproduce(directory: Path, *, quick: bool = False, cores: int | None = None) -> Path:
    """Copy the workflow into `directory`, run it there and return the report's path.

    A second call resumes, and keeps the changes made to the copy.
    """
    if missing := [name for name in _PAPER_EXTRA if find_spec(name) is None]:
        raise RuntimeError(
            f"rebuilding the paper needs {', '.join(missing)}. Install peakzoom again with its "
            "'paper' extra, for example: pip install '.[paper]'"
        )
    latex_command()
    _copy_workflow(directory)
    command = [sys.executable, "-m", "snakemake", "--cores", str(cores or "all")]
    if quick:
        command += ["--configfile", "config/quick.yaml"]
    if subprocess.run(command, cwd=directory, check=False).returncode:
        raise RuntimeError(f"the workflow failed; its logs are under {directory / 'results'}")
    return directory / "results" / ("quick" if quick else "full") / "report.pdf"


def _copy_workflow(directory: Path) -> None:
    # A wheel carries the workflow inside the package; an editable install has it in the checkout.
    source = _PACKAGE / "_workflow" if (_PACKAGE / "_workflow").is_dir() else _PACKAGE.parents[1]
    is_copy = (directory / "workflow" / "rules" / "two_stage.smk").is_file()
    existing = [name for name in (*_WORKFLOW, *_OUTPUTS) if (directory / name).exists()]
    if existing and not is_copy:
        raise ValueError(
            f"{directory} already holds {', '.join(existing)} of its own: choose an empty directory"
        )
    for name in _WORKFLOW:
        for file in [source / name, *(source / name).rglob("*")]:
            copy = directory / file.relative_to(source)
            is_source = file.is_file() and file.suffix not in (".pdf", ".pyc")
            if is_source and not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
