"""The one test of Ray that CI runs."""

import runpy
from pathlib import Path

import pyarrow.parquet as pq
from sharding import assert_same


def test_the_example_answers_as_one_collection(table, single, queries):
    Path("rows").mkdir()
    pq.write_table(table, "rows/all.parquet")
    docs = runpy.run_path(str(Path(__file__).parent / "examples" / "build_and_search.py"))["docs"]

    options = dict(where="year >= 2020", columns=["year"], payloads=True)
    expected = single.search(queries[:20], exact=True, **options)
    assert_same(docs.search(queries[:20], exact=True, **options), expected)
    assert_same(docs.search(queries[:20], ef=10**6, epsilon=6, **options), expected)
