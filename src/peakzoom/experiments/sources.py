"""Which source files a step of the workflow depends on."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def source_files(module: str) -> list[Path]:
    """The file of `module`, then every file of the package that it imports, however indirectly."""
    first = _file(module)
    if first is None:
        raise ValueError(f"there is no module {module}")
    found, waiting = {first}, [first]
    while waiting:
        new = _imported_files(waiting.pop()) - found
        found |= new
        waiting += new
    return [first, *sorted(found - {first})]


def module_name(file: str | Path) -> str:
    """The inverse of ``source_files(module)[0]``."""
    parts = Path(file).resolve().relative_to(PACKAGE.resolve().parent).with_suffix("").parts
    return ".".join(parts).removesuffix(".__init__")


def _file(module: str) -> Path | None:
    top, *rest = module.split(".")
    stem = PACKAGE.joinpath(*rest)
    candidates = (stem / "__init__.py", stem.with_suffix(".py")) if top == PACKAGE.name else ()
    return next((path for path in candidates if path.is_file()), None)


@cache
def _imported_files(file: Path) -> set[Path]:
    return {path for name in _imported_names(file) if (path := _file(name))}


def _imported_names(file: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield str(node.module)
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
