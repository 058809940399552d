"""Fresh streams for the random generators in a worker process.

Every worker copies `f` and imports its modules, so without this each would draw the same noise.
Only generators that outlive a call are reseeded: `f` may seed a local one on purpose.
"""

import gc
import pickle
import random
import secrets
import sys
import threading
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

import numpy as np
from numpy.random import BitGenerator, RandomState, SeedSequence

_GENERATOR_TYPES = (BitGenerator, RandomState, SeedSequence, random.Random)
_GLOBAL_STATES: dict[Any, Callable[[], object]] = {
    np.random: partial(np.random.get_state, legacy=False),
    random: random.getstate,
}

# By id, since NumPy's generators take no weak references. The values keep the ids in use.
_reseeded: dict[int, object] = {}
_lock = threading.Lock()
_inside_f = ContextVar("inside_f", default=False)
_execute_module = SourceFileLoader.exec_module


def reseed_process(f: object) -> None:
    """Reseed the generators of `f` and of every module, also those inherited through a fork."""
    random.seed()
    with _lock:
        for generator in _find_generators(f):
            _reseed(generator)


def reseed_new_generators(f: object = None, skipped_modules: Container[str] = ()) -> bool:
    """Reseed the generators not seen before, and return whether there were any."""
    with _lock:
        found = [item for item in _find_generators(f, skipped_modules) if id(item) not in _reseeded]
        for generator in found:
            _reseed(generator)
    return bool(found)


@contextmanager
def reseed_on_import() -> Iterator[None]:
    """Reseed after each import in the block, before the new module's first draw."""
    SourceFileLoader.exec_module = _execute_and_reseed  # type: ignore[method-assign, assignment]
    with _inside_f.set(True):
        yield


def _execute_and_reseed(loader: SourceFileLoader, module: ModuleType) -> None:
    if not _inside_f.get():
        return _execute_module(loader, module)
    earlier_modules = sys.modules.copy().keys() - {module.__name__}
    states = {library: pickle.dumps(get_state()) for library, get_state in _GLOBAL_STATES.items()}
    # Not after nested imports: a module may use its seed to build data that all workers share.
    with _inside_f.set(False):
        _execute_module(loader, module)
    reseed_new_generators(skipped_modules=earlier_modules)
    for library, get_state in _GLOBAL_STATES.items():
        if pickle.dumps(get_state()) != states[library]:  # else keep a seed that f has set
            library.seed()


def _find_generators(f: object, skipped_modules: Container[str] = ()) -> Iterator[Any]:
    """The generators reachable from `f` or from a module outside the standard library."""
    visited: set[int] = set()
    frontier = [f]
    for name, module in sys.modules.copy().items():
        if name in skipped_modules or name.partition(".")[0] in sys.stdlib_module_names:
            visited.update(map(id, [module, *gc.get_referents(module)]))
        else:
            frontier.append(module)
    while frontier:
        # Not isinstance, which would run the __class__ property of a proxy object.
        yield from (item for item in frontier if issubclass(type(item), _GENERATOR_TYPES))
        referents = {id(item): item for item in gc.get_referents(*frontier) if gc.is_tracked(item)}
        frontier = [item for key, item in referents.items() if key not in visited]
        visited.update(referents)


def _reseed(generator: Any) -> None:
    _reseeded[id(generator)] = generator
    if isinstance(generator, random.Random):
        generator.seed()
    elif isinstance(generator, SeedSequence):
        # Only the children change: the sequence itself gives one stream in a serial run too.
        state: Any = {**generator.state, "n_children_spawned": secrets.randbits(31)}
        SeedSequence.__init__(generator, **state)
    elif isinstance(generator, RandomState):
        # Discard a cached normal deviate. The bit generator is reseeded on its own.
        generator.set_state({**generator.get_state(legacy=False), "has_gauss": 0})
    else:
        generator.state = type(generator)().state
