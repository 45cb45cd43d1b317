import loopback
import numpy as np
import pyarrow as pa
import pytest
import vecstore

pytest.register_assert_rewrite("sharding")


@pytest.fixture(scope="session", autouse=True)
def cluster():
    with loopback.cluster(2) as started:
        yield started


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def points():
    random = np.random.default_rng(0)
    points = random.standard_normal((20_300, 16)) @ random.standard_normal((16, 64))
    return (points + random.standard_normal(points.shape)).astype(np.float32)


@pytest.fixture(scope="session")
def queries(points):
    """More than go to the shards at a time."""
    return points[20_000:]


@pytest.fixture(scope="session")
def table(points):
    """Some keys come twice, and only one row has a `rare`."""
    numbers = range(20_000)
    return pa.table(
        {
            "embedding": list(points[:20_000]),
            "name": [f"doc {n % 19_900}" for n in numbers],
            "text": [f"text {n}" for n in numbers],
            "year": [2000 + n % 25 for n in numbers],
            "rare": ["yes" if n == 12_345 else None for n in numbers],
        }
    )


@pytest.fixture(scope="session")
def single(table, tmp_path_factory):
    """The table as one collection."""
    path = tmp_path_factory.mktemp("single")
    with vecstore.Writer(path, dimension=64) as writer:
        writer.add_table(table, key="name", payload="text")
    return vecstore.Collection(path)
