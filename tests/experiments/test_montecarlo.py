import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from peakzoom.experiments.montecarlo import blocks, mean, quantile, ratio, stream


@given(st.integers(1, 500), st.integers(1, 60), st.integers(1, 20))
def test_jobs_share_out_the_same_blocks_in_order(replicates, size, jobs):
    shared = [block for job in range(jobs) for block in blocks(replicates, size, job, jobs)]
    assert shared == blocks(replicates, size)
    assert [run for block in shared for run in block] == list(range(replicates))


def test_a_stream_depends_on_the_seed_and_every_name():
    keys = [(1, "a", 0), (2, "a", 0), (1, "b", 0), (1, "a", 1), (1, "a")]
    assert len({stream(*key).random() for key in keys * 2}) == len(keys)


@pytest.mark.parametrize(
    "summary",
    [mean, quantile, lambda x: quantile(x, 0.9), lambda x: ratio(mean(x[:200]), mean(x[200:]))],
)
def test_standard_errors_match_the_spread_over_repetitions(summary):
    samples = np.random.default_rng(0).exponential(size=(600, 400))
    values, errors = np.transpose([summary(sample) for sample in samples])
    assert errors.mean() == pytest.approx(values.std(), rel=0.12)
