"""The harness gets a local data set, so it downloads nothing."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(ROOT / "tools" / "vectordbbench")
    monkeypatch.setenv("DATASET_LOCAL_DIR", str(tmp_path / "downloads"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")


def test_the_commands_of_the_manual():
    from vectordb_bench.models import TestResult

    random = np.random.default_rng(0)
    points = random.standard_normal((2050, 8)) @ random.standard_normal((8, 384))
    base, queries = points[50:], points[:50]
    Path("set").mkdir()
    np.save("set/base.npy", base)
    np.save("set/queries.npy", queries)
    np.save("set/truth_l2.npy", np.argsort((base**2).sum(axis=1) - 2 * queries @ base.T)[:, :100])
    Path("tools").symlink_to(ROOT / "tools")

    blocks = runpy.run_path(str(ROOT / "tests" / "examples" / "excerpts.py"))["blocks"]
    commands = blocks(ROOT / "docs" / "vectordbbench.md", "sh")[1]
    shorter = commands.replace("size 100000", "size 2000").replace("duration 10", "duration 1")
    subprocess.run(["sh", "-ec", shorter], check=True, timeout=600)

    [file] = Path("results").rglob("*.json")
    [result] = TestResult.read_file(file).results
    assert result.task_config.db_config.db_label.startswith("vecstore")
    assert result.metrics.inserted_count == 2000
    assert result.metrics.recall > 0.97 and result.metrics.qps > 0


def test_filters_and_dropping():
    from vecstore_client import CaseConfig, VecStore
    from vectordb_bench.backend.filter import LabelFilter, NewIntFilter, non_filter

    def search(filters, drop_old=False):
        client = VecStore(1, {"directory": "db"}, CaseConfig(metric_type="L2"), drop_old=drop_old)
        with client.init():
            client.prepare_filter(filters)
            return client.search_embedding([0.0])

    client = VecStore(1, {"directory": "db"}, CaseConfig(metric_type="L2"))
    with client.init():
        client.insert_embeddings([[3], [2], [1]], [10, 20, 30], ["label_5p", "other", "label_5p"])
    assert search(non_filter) == [30, 20, 10]
    assert search(NewIntFilter(int_value=20)) == [30, 20]
    assert search(LabelFilter(0.05)) == [30, 10]
    assert search(non_filter, drop_old=True) == []
