import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from distributed import Client, LocalCluster


@pytest.fixture(
    scope="module", params=["serial", "map", "threads", "loky", "executor", "pool", "dask"]
)
def workers(request):
    """Each kind of value that the `workers` parameter takes."""
    match request.param:
        case "threads" | "executor":
            executor_type = (
                ThreadPoolExecutor if request.param == "threads" else ProcessPoolExecutor
            )
            with executor_type(2) as executor:
                yield executor.map
        case "pool":
            with multiprocessing.Pool(2) as pool:
                yield pool.map
        case "dask":
            options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
            with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
                yield client.map
        case name:
            yield {"serial": 1, "map": map, "loky": 2}[name]
