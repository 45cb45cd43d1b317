import numpy as np
import pytest
import vecstore


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VECSTORE_CONFIG", raising=False)


@pytest.fixture(scope="session")
def vectors():
    rows = np.random.default_rng(1).standard_normal((600, 24), np.float32)
    rows.flags.writeable = False
    return rows


@pytest.fixture
def file(vectors):
    np.save("vectors.npy", vectors)
    with vecstore.VectorFile("vectors.npy") as opened:
        yield opened


@pytest.fixture
def collection(vectors):
    """In the directory "rows". Row i has the id i and the payload "row i"."""
    with vecstore.Writer("rows", dimension=vectors.shape[1]) as writer:
        writer.add(vectors, payloads=(f"row {i}" for i in range(len(vectors))))
    with vecstore.Collection("rows") as opened:
        yield opened
