"""Imports point one way, and numerical code stays clear of plotting and the workflow."""

import ast
import pkgutil
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib import import_module

import peakzoom
from peakzoom.experiments.sources import PACKAGE, module_name, source_files

LAYERS = [
    {"checks", "reproduce"},
    {"space", "data", "evaluation"},
    {"designs", "models"},
    {"smoothing", "peak_text"},
    {"peak"},
    {"inference"},
    {"strategies"},
    {"analysis"},
    {"fixed_designs", "outlines"},
    {"tables", "plots"},
    {"study"},
    {"cli"},
    {"experiments", "__main__"},
]
LEVEL = {name: level for level, layer in enumerate(LAYERS) for name in layer}
NUMERICAL = {name for name in LEVEL if LEVEL[name] < LEVEL["tables"]} - {"reproduce", "peak"}
# Peak imports these lazily: the plots when it is drawn, and the types of its fields.
UPWARD = {("peak", "plots"), ("peak", "inference")}


def iterate_imports():
    for file in PACKAGE.rglob("*.py"):
        part = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{file}: the workflow follows absolute imports only"
                yield part, node.module.split(".")
            elif isinstance(node, ast.Import):
                yield from ((part, alias.name.split(".")) for alias in node.names)


def test_imports_point_one_way():
    edges = {
        (part, name[1])
        for part, name in iterate_imports()
        if name[0] == "peakzoom" and len(name) > 1 and part not in ("__init__", name[1])
    }
    assert {edge for edge in edges if LEVEL[edge[0]] <= LEVEL[edge[1]]} == UPWARD


def test_modules_have_no_import_cycle():
    graph = {}
    for file in PACKAGE.rglob("*.py"):
        name = module_name(file)
        graph[name] = set()
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                graph[name] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not (
                node.is_lazy and name == "peakzoom.peak"
            ):
                graph[name] |= {node.module, *(f"{node.module}.{a.name}" for a in node.names)}
    assert "peakzoom.models.posterior" in graph["peakzoom.inference.result"]
    TopologicalSorter(graph).prepare()  # raises CycleError, which lists the modules


def test_numerical_code_imports_no_plotting_workflow_or_file_library():
    used = {name[0] for part, name in iterate_imports() if part in NUMERICAL}
    assert "numpy" in used
    assert not used & {"matplotlib", "snakemake", "openpyxl", "csv", "pathlib"}


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, peakzoom; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_no_function_contains_an_import():
    offenders = {
        f"{file.relative_to(PACKAGE)}: {function.name}"
        for file in PACKAGE.rglob("*.py")
        for function in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(function, ast.FunctionDef)
        and any(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.walk(function))
    }
    assert not offenders, "use a lazy import at the top of the module"


def test_a_step_depends_on_what_it_imports_however_indirectly():
    first, *rest = map(module_name, source_files("peakzoom.experiments.two_stage.simulation"))
    assert first == "peakzoom.experiments.two_stage.simulation"
    assert {"peakzoom.fixed_designs.box_maximum", "peakzoom.smoothing.linear"} <= set(rest)
    assert "peakzoom.outlines.curvature" not in rest


def test_every_lazy_name_is_exported_and_resolves():
    declared = {
        alias.name: node.module
        for node in ast.walk(ast.parse((PACKAGE / "__init__.py").read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("peakzoom")
        for alias in node.names
    }
    assert sorted(declared) == sorted(peakzoom.__all__)
    for name, module in declared.items():
        assert getattr(peakzoom, name) is getattr(import_module(module), name)


def test_the_map_names_real_code_and_tests(root):
    rows = re.findall(r"\| `([\w.]+)` \| `(\S+\.py)` \|", (root / "docs/map.md").read_text())
    assert len(rows) > 20
    for code, test in rows:
        assert pkgutil.resolve_name(f"peakzoom.{code}")
        assert (root / "tests" / test).is_file()
