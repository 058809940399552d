import subprocess
import sys

SCRIPT = """
import tempfile

def deny_write(*args, **kwargs):
    raise PermissionError("read-only file system")

# Numba tests each cache directory with a temporary file. File modes would not stop root.
tempfile.TemporaryFile = deny_write
import peakzoom.smoothing.linear, peakzoom.smoothing.loess.kernel
from peakzoom.smoothing.heat.uneven import _add_diagonal
from peakzoom.smoothing.compilation import compile_cached

assert _add_diagonal.stats.cache_path is None
print(compile_cached()(lambda x: 2 * x)(21))
"""


def test_kernels_load_and_run_without_a_writable_cache_directory(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    result = subprocess.run(
        [sys.executable, tmp_path / "script.py"], capture_output=True, text=True
    )
    assert (result.stderr, result.stdout) == ("", "42\n")
