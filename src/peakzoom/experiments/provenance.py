"""What a run was made with."""

import json
import platform
from importlib.metadata import distributions


def record(settings: dict) -> str:
    """The seed, the whole config and the version of everything installed, as JSON."""
    versions = {package.name.lower(): package.version for package in distributions()}
    run = {
        "seed": settings["seed"],
        "config": settings,
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "packages": dict(sorted(versions.items())),
    }
    return json.dumps(run, indent=2) + "\n"
