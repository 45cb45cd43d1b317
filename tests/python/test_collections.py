import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import vecstore
from numpy.testing import assert_allclose, assert_array_equal


def written(vectors, *columns, **options):
    with vecstore.Writer("new", **{"dimension": 24, **options}) as writer:
        writer.add(vectors, *columns)
    return vecstore.Collection("new")


def test_search_finds_what_numpy_finds(collection, vectors):
    queries = vectors[:20] + 0.1
    distances = ((queries[:, None] - vectors) ** 2).sum(axis=2)
    truth = np.argsort(distances)[:, :10]
    assert_array_equal(collection.search(queries, exact=True).ids, truth)

    results = collection.search(queries)
    assert (results.ids[:, :, None] == truth[:, None]).any(axis=2).mean() > 0.9
    assert_allclose(results.scores, np.take_along_axis(distances, results.ids, 1), rtol=1e-4)
    assert min(results.vectors_read, results.requests, results.bytes_read) > 0


def test_results_have_the_shape_of_the_queries(collection, vectors):
    assert collection.search(vectors[5].tolist(), 1).ids.tolist() == [5]
    assert collection.search(vectors[5:6], 1).ids.tolist() == [[5]]
    assert collection.search(vectors[:0], 4).scores.shape == (0, 4)


def test_expert_options_reach_the_library(collection, vectors):
    assert collection.search(vectors[0], 10, oversample=7, ef=100).vectors_read >= 70
    narrow, wide = (collection.search(vectors[:20], epsilon=e).vectors_read for e in (0, 9))
    assert narrow < wide


def test_allow_and_filter(collection, vectors):
    assert sorted(collection.search(vectors[0], 3, allow={7, 9, 10**9}).ids) == [-1, 7, 9]
    assert collection.search(vectors[0], 2, allow=[]).ids.tolist() == [-1, -1]
    ids = collection.search(vectors[:8], filter=lambda id: np.int64(id) % 3 == 1, threads=2).ids
    assert (ids % 3 == 1).all()
    with pytest.raises(ZeroDivisionError):
        collection.search(vectors[:8], filter=lambda id: id / 0, threads=2)


def test_get_payloads_ids_and_info(collection, vectors):
    assert_array_equal(collection.get([[9], [2]]), vectors[[[9], [2]]], strict=True)
    assert collection.payloads([[9, -1], [2, 9]]) == [[b"row 9", None], [b"row 2", b"row 9"]]
    assert_array_equal(collection.ids(), np.arange(600))
    info = collection.info()
    assert (info.dtype, info.metric, info.dimension, info.row_count) == ("f32", "l2", 24, 600)
    assert (info.deleted_count, info.highest_id, info.segment_count) == (0, 599, 1)
    assert info.vector_bytes >= vectors.nbytes
    for lookup in (collection.get, collection.payloads):
        with pytest.raises(KeyError, match="600"):
            lookup([600])


def test_payloads_are_any_bytes(vectors):
    given = [b"\0a\0", "é", None, bytearray(b"xy")]
    stored = written(vectors[:4], None, given).payloads(range(4))
    assert stored == [b"\0a\0", "é".encode(), b"", b"xy"]


def test_a_snapshot_stays_until_it_is_refreshed(collection, vectors):
    with vecstore.Writer("rows") as writer:
        assert writer.add(vectors[:2]).tolist() == [600, 601]
        assert writer.add(vectors[9], 3, "replaced").tolist() == [3]
        assert writer.delete([0, 1, 5000]) == 2
        writer.commit()
        latest = collection.refresh()
        writer.merge()
    assert collection.payloads([3]) == [b"row 3"]
    assert latest.payloads([3]) == [b"replaced"]
    assert latest.ids().tolist() == list(range(2, 602))
    assert (latest.info().deleted_count, latest.refresh().info().deleted_count) == (3, 0)


def test_an_exception_discards_the_changes_and_frees_the_lock(collection):
    with pytest.raises(ValueError, match="NaN") as kept, vecstore.Writer("rows") as writer:
        with pytest.raises(vecstore.LockedError):
            vecstore.Writer("rows")
        writer.delete(range(100))
        writer.add(np.full(24, np.nan))
    vecstore.Writer("rows").close()
    assert kept.traceback, "the frames were alive all along"
    assert len(collection.refresh()) == 600


@pytest.mark.parametrize(
    "convert",
    [
        lambda v: v.astype(np.float64),
        lambda v: v.astype(">f4"),
        lambda v: v.astype(np.float16),
        lambda v: v.astype(np.int64),
        lambda v: v.astype(np.uint8),
        lambda v: np.asfortranarray(v),
        lambda v: np.repeat(v, 2, axis=1)[:, ::2],
        lambda v: np.frombuffer(b"x" + v.tobytes(), np.float32, offset=1).reshape(v.shape),
        lambda v: v.tolist(),
        lambda v: list(v),
        lambda v: pa.array(v.tolist()),
        lambda v: pa.chunked_array([pa.FixedSizeListArray.from_arrays(v.ravel(), 24)]),
    ],
)
def test_any_ordinary_array_is_accepted(convert):
    rows = np.arange(5 * 24, dtype=np.float32).reshape(5, 24)
    collection = written(convert(rows))
    assert_array_equal(collection.get(range(5)), rows)
    assert collection.search(convert(rows), 1).ids.ravel().tolist() == [0, 1, 2, 3, 4]


def test_float32_rows_are_not_copied():
    rows = np.ones((2000, 512), np.float32)
    with vecstore.Writer("new", dimension=512) as writer:
        tracemalloc.start()
        writer.add(rows)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        writer.close()
    assert peak < rows.nbytes / 20


@pytest.mark.parametrize(
    ("dtype", "returned"),
    [("f16", "float16"), ("bf16", "float32"), ("i8", "int8"), (np.uint8, "uint8")],
)
def test_element_types(dtype, returned):
    rows = np.arange(48.0).reshape(2, 24)
    assert_array_equal(written(rows, dtype=dtype).get([0, 1]), rows.astype(returned), strict=True)


def test_parquet_streams_in(vectors):
    columns = {"v": list(vectors), "id": np.arange(600) * 2, "text": [str(i) for i in range(600)]}
    pq.write_table(pa.table(columns), "rows.parquet")
    batches = pq.ParquetFile("rows.parquet").iter_batches(batch_size=128)
    collection = written((batch["v"], batch["id"], batch["text"]) for batch in batches)
    assert_array_equal(collection.get(columns["id"]), vectors)
    assert collection.payloads([1198]) == [b"599"]


def test_hdf5_streams_in_without_being_loaded():
    with h5py.File("rows.h5", "w") as h5:
        table = h5.create_dataset("train", (32_000, 1024), np.float32, fillvalue=1)
        writer = vecstore.Writer("new", dimension=1024, dtype="u8")
        tracemalloc.start()
        ids = writer.add(table)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        writer.close()
        assert peak < table.nbytes / 2
    assert_array_equal(ids, np.arange(32_000))


def test_a_scan_can_be_added_to_another_collection(collection, vectors):
    copy = written(collection.scan(batch_rows=256), metric="cosine")
    assert_array_equal(copy.get(range(600)), vectors)


def test_a_scan_carries_the_payloads(vectors):
    source = written(vectors[:2], [4, 9], ["four", "nine"])
    with vecstore.Writer("copy", dimension=24) as writer:
        writer.add(source.scan())
    copy = vecstore.Collection("copy")
    assert copy.payloads({"a": 9, "b": 4}.values()) == [b"nine", b"four"]
    assert copy.payloads(9) == b"nine"
    assert next(source.scan(payloads=False)).payloads is None


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((np.ones((2, 23)),), ValueError, "23"),
        ((np.ones((2, 2, 24)),), ValueError, "shape"),
        ((np.ones((2, 24)), [1]), ValueError, "2 vectors and 1 ids"),
        ((np.ones((2, 24)), [1, -4]), ValueError, "-4"),
        ((np.ones((2, 24)), None, "ab"), ValueError, "2 vectors and 1 payloads"),
        ((np.ones((2, 24)), None, [1, 2]), TypeError, "payload"),
        ((np.full((2, 24), 1e300),), ValueError, "(?i)inf"),
        (([["a"] * 24],), TypeError, "real"),
        ((iter([np.ones(24)]), [1]), TypeError, "each of its batches"),
    ],
)
def test_a_refused_batch_adds_nothing(collection, arguments, error, words):
    with vecstore.Writer("rows") as writer, pytest.raises(error, match=words):
        writer.add(*arguments)
    assert len(collection.refresh()) == 600


def test_a_refusal_in_a_stream_says_how_far_it_got(vectors):
    with pytest.raises(ValueError, match="after the 600 rows"):
        written(iter([vectors, vectors * np.nan]))


def test_an_empty_collection():
    collection = written([])
    assert (len(collection), list(collection.scan()), len(collection.ids())) == (0, [], 0)
    assert collection.search(np.ones(24), 2).ids.tolist() == [-1, -1]


def test_progress_is_reported_and_can_cancel(collection, vectors):
    for work in (
        lambda progress: written(vectors, progress=progress),
        lambda progress: collection.search(vectors, progress=progress),
        lambda progress: collection.verify(progress=progress),
    ):
        reports = []
        work(lambda *report, reports=reports: reports.append(report))
        assert any(stage and done == total > 0 for stage, done, total in reports)
        with pytest.raises(ZeroDivisionError):
            work(lambda *report: 1 / 0)


def test_damage_is_a_corrupt_error(collection, vectors):
    row = vectors[300].tobytes()
    (path,) = (p for p in Path("rows").rglob("*") if p.is_file() and row in p.read_bytes())
    path.write_bytes(path.read_bytes().replace(row, bytes(len(row))))
    damaged = vecstore.Collection("rows")
    for work in (damaged.verify, lambda: damaged.get(300), lambda: list(damaged.scan())):
        with pytest.raises(vecstore.CorruptError, match=path.name):
            work()


def test_a_missing_collection_is_a_missing_file():
    with pytest.raises(FileNotFoundError, match="absent"):
        vecstore.Collection("absent")


def test_a_shortlist_holds_the_results_and_reads_nothing(collection, vectors):
    listed, found = collection.shortlist(vectors[:5], 3), collection.search(vectors[:5], 3)
    assert listed.vectors_read == 0
    assert (np.diff(listed.scores.clip(max=1e9)) >= 0).all()
    for ids, bounds, best, scores in zip(*listed, *found, strict=True):
        bound_of = dict(zip(ids, bounds, strict=True))
        assert set(best) <= set(ids) and bound_of[best[0]] <= scores[0] + 1e-3
