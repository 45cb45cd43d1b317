"""Arguments whose shape, order or gaps could be overlooked."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import vecstore

ONES = [1.0] * 24


@pytest.mark.parametrize(
    "convert",
    [list, iter, pa.array, lambda lists: [set(ids) for ids in lists]],
)
def test_each_query_can_have_its_own_allow_list(collection, vectors, convert):
    found = collection.search(vectors[:3], 3, allow=convert([[1, 2], [0, 2, 5], [7]]))
    assert [sorted(ids) for ids in found.ids.tolist()] == [[-1, 1, 2], [0, 2, 5], [-1, -1, 7]]
    assert found.vectors_read == 6


def test_a_matrix_is_an_allow_list_for_each_query(collection, vectors):
    found = collection.search(vectors[:2], 2, allow=np.array([[1, -1], [0, -1]]))
    assert found.ids.tolist() == [[1, -1], [0, -1]]
    for shared in ({5}, [5], 5, np.array([5]), range(5, 6), iter([5]), pd.Series([5], [9])):
        assert collection.search(vectors[:2], 1, allow=shared).ids.tolist() == [[5], [5]]
    for shape in [(1, 4), (3, 4), (2, 2, 2)]:
        with pytest.raises(ValueError, match="one for each"):
            collection.search(vectors[:2], allow=np.zeros(shape, int))


@pytest.mark.parametrize(
    "wrong", [{1: 5, 2: 6}, {1, 2}, pd.DataFrame({"a": [1, 2]}), pl.DataFrame({"a": [1, 2]})]
)
def test_what_is_no_sequence_is_refused(collection, file, wrong):
    with vecstore.Writer("rows") as writer:
        calls = [
            lambda: writer.add([ONES, ONES], ids=wrong),
            lambda: writer.add([ONES, ONES], payloads=wrong),
            lambda: collection.get(wrong),
            lambda: collection.payloads(wrong),
            lambda: file.read(wrong),
        ]
        if not isinstance(wrong, set):
            calls += [lambda: writer.delete(wrong), lambda: collection.search(ONES, allow=wrong)]
        for call in calls:
            with pytest.raises(TypeError, match="must be a sequence"):
                call()


def test_a_matrix_of_ids_does_not_name_rows(vectors):
    with vecstore.Writer("new", dimension=24) as writer:
        assert writer.add(vectors[:2], [[7], [9]]).tolist() == [7, 9]
        with pytest.raises(ValueError, match="shape"):
            writer.add(vectors[:4], [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    "rows",
    [
        [ONES, None],
        [ONES, ONES[1:]],
        [ONES, [None, *ONES[1:]]],
        pd.Series([ONES, np.nan]),
        pd.DataFrame([ONES, [None, *ONES[1:]]], dtype="Int64"),
        pa.array([ONES, None]),
        pa.array([ONES, None], pa.list_(pa.float32(), 24)),
        pa.array([[1] * 24, [None] * 24], pa.list_(pa.int8())),
        pa.array([ONES, ONES[1:]]),
        pl.Series([ONES, None], dtype=pl.Array(pl.Float32, 24)),
        np.ma.masked_equal([ONES, [0, *ONES[1:]]], 0),
        list(np.ma.masked_equal([ONES, [0, *ONES[1:]]], 0)),
    ],
)
def test_a_missing_or_ragged_vector_is_named(rows):
    with vecstore.Writer("new", dimension=24) as writer:
        with pytest.raises(ValueError, match="(row|vector) 1"):
            writer.add(rows)
    assert len(vecstore.Collection("new")) == 0


@pytest.mark.parametrize(
    "ids",
    [[1, None], pa.array([1, None]), pd.array([1, None]), np.ma.masked_equal([1, 0], 0)],
)
def test_a_missing_id_is_named(ids):
    with vecstore.Writer("new", dimension=24) as writer:
        with pytest.raises((TypeError, ValueError), match="row 1"):
            writer.add([ONES, ONES], ids)


@pytest.mark.parametrize(
    "texts",
    [
        pd.Series(["a", np.nan], dtype=object),
        pd.array(["a", None], "string"),
        pl.Series(["a", None]),
        np.ma.masked_equal(["a", "b"], "b"),
    ],
)
def test_a_gap_in_a_text_column_is_no_payload(texts):
    with vecstore.Writer("new", dimension=24) as writer:
        writer.add([ONES, ONES], payloads=texts)
    assert vecstore.Collection("new").payloads([0, 1]) == [b"a", b""]


def test_messages_hold_no_control_characters():
    with pytest.raises(FileNotFoundError, match=r"a\\x1b\[2J\\u202e"):
        vecstore.Collection("a\x1b[2J\u202e")


def test_results_of_a_search_have_every_field(collection, vectors):
    found = collection.search(vectors[0], 2)
    built = vecstore.Results(*found, found.vectors_read, found.requests, found.bytes_read)
    assert repr(found) == repr(built) == repr(pickle.loads(pickle.dumps(found)))
    assert found.cursor == built.cursor
    assert found.columns is not collection.search(vectors[0], 2).columns
