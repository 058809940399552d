"""Copies of a simulator must not repeat each other's noise."""

import multiprocessing
import pickle
import random
import sys
import uuid
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module

import numpy as np
import pytest
from scipy import stats

import peakzoom as pz
from peakzoom.evaluation import Evaluator

REPLICATES = np.zeros((200, 1))


def create_simulators():
    generator, legacy, python = np.random.default_rng(0), np.random.RandomState(0), random.Random(0)
    legacy.normal()  # caches the second deviate of a pair
    frozen, sequence = stats.norm(), np.random.SeedSequence(0)
    return {
        "Generator": lambda x: generator.normal(),
        "RandomState": lambda x: legacy.normal(),
        "random.Random": lambda x: python.gauss(),
        "frozen distribution": lambda x: frozen.rvs(),
        "Generator.spawn": lambda x: generator.spawn(1)[0].normal(),
        "SeedSequence.spawn": lambda x: np.random.default_rng(sequence.spawn(1)[0]).normal(),
    }


@pytest.fixture(scope="module")
def alternating_map():
    """A map over two processes in turn, so that both take part whatever the scheduling."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context) as first, ProcessPoolExecutor(1, context) as second:
        yield lambda task, chunks: [
            (first, second)[index % 2].submit(task, chunk) for index, chunk in enumerate(chunks)
        ]


@pytest.fixture
def create_simulator_module(tmp_path):
    """Returns an f that imports a new module with the given source, and calls its `draw`."""
    name, directory = f"simulator_{uuid.uuid4().hex}", str(tmp_path)

    def f(x):
        if directory not in sys.path:
            sys.path.append(directory)
        return import_module(name).draw()

    def create(source):
        (tmp_path / f"{name}.py").write_text(f"import functools, random, numpy as np\n{source}")
        return f

    return create


def evaluate_replicates(f, workers):
    with Evaluator(f, workers=workers) as evaluator:
        return evaluator.evaluate(REPLICATES)


def test_captured_generators_give_distinct_values_in_every_batch(workers):
    simulators = create_simulators()

    def f(x):
        return simulators[x[0]](x)

    points = np.repeat(np.array([*simulators], dtype=object), 30)[:, None]
    with Evaluator(f, workers=workers) as evaluator:
        values = np.hstack([evaluator.evaluate(points).reshape(-1, 30) for _ in range(2)])
    assert [len(set(row)) for row in values] == [60] * len(simulators)


@pytest.mark.parametrize("name", create_simulators())
def test_two_copies_of_a_generator_draw_different_noise(alternating_map, name):
    assert len(set(evaluate_replicates(create_simulators()[name], alternating_map))) == 200


def test_a_map_that_pickles_within_the_process_does_not_repeat_noise():
    def copying_map(task, chunks):
        return [pickle.loads(pickle.dumps(task))(chunk) for chunk in chunks]

    assert len(set(evaluate_replicates(create_simulators()["Generator"], copying_map))) == 200


@pytest.mark.parametrize(
    "source",
    [
        "draw = np.random.default_rng(0).normal",
        "np.random.seed(0); draw = np.random.normal",
        "random.seed(0); draw = random.gauss",
        "get_rng = functools.cache(lambda: random.Random(0)); draw = lambda: get_rng().gauss()",
    ],
)
def test_a_module_that_seeds_itself(create_simulator_module, alternating_map, source):
    f = create_simulator_module(source)
    for workers in (alternating_map, 2):
        assert len(set(evaluate_replicates(f, workers))) == 200


def test_seeded_constants_are_the_same_in_all_workers(create_simulator_module, alternating_map):
    draw = create_simulator_module(
        "random.seed(0); import colorsys; OFFSET = random.random(); draw = lambda: OFFSET"
    )

    def f(x):
        local_rng = random.Random(1)
        return draw(x) + local_rng.random()

    expected = random.Random(0).random() + random.Random(1).random()
    assert set(evaluate_replicates(f, alternating_map)) == {expected}


def test_repeated_noise_from_an_unknown_generator_is_an_error(alternating_map):
    state = [1]

    def draw_congruential(x):
        state[0] = state[0] * 48271 % (2**31 - 1)
        return state[0] / 2**31

    with pytest.raises(ValueError, match="identical noise"):
        evaluate_replicates(draw_congruential, alternating_map)


@pytest.mark.parametrize(("probability", "expected"), [(0.5, {0, 1}), (1, {1})])
def test_ties_of_a_discrete_response_are_accepted(alternating_map, probability, expected):
    f = partial(lambda rng, x: rng.binomial(1, probability), np.random.default_rng(0))
    assert set(evaluate_replicates(f, alternating_map)) == expected


def test_the_height_interval_reflects_the_noise_of_a_frozen_distribution(alternating_map):
    noise = stats.norm(0, 0.1)
    peak = pz.maximize(
        lambda x: noise.rvs() - x[0] ** 2, [(-1, 1)], budget=200, rng=0, workers=alternating_map
    )
    standard_error = 0.1 / np.sqrt(200)  # a lower bound: that of the mean of all evaluations
    assert np.ptp(peak.height_interval) > 2 * standard_error
    assert abs(peak.height) < 10 * standard_error
