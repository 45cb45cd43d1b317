import asyncio
import contextlib
import os
import shutil
import signal

import pytest
import ray
import vecstore
import vecstore.ray
from sharding import as_dataset, assert_same, shard_paths
from vecstore.ray import ShardedCollection, ShardError, ShardTimeoutError

THOROUGH = dict(ef=10**6, epsilon=6)


@pytest.fixture(scope="module")
def path(table, tmp_path_factory):
    path = tmp_path_factory.mktemp("sharded")
    vecstore.ray.write(as_dataset(table), path, 2, key="name")
    return path


def actor(collection, shard, replica=0):
    return collection._native.shards._replicas[shard][replica]._actor


def pid_of(actor):
    return ray.get(actor.__ray_call__.remote(lambda _: os.getpid()))


def node_of(actor):
    return ray.get(actor.__ray_call__.remote(lambda _: ray.get_runtime_context().get_node_id()))


def search_while_dying(collection, queries, pid):
    """The process is stopped first, so that it dies with searches in flight."""

    async def search():
        os.kill(pid, signal.SIGSTOP)
        searches = [asyncio.create_task(collection.asearch(q, **THOROUGH)) for q in queries]
        await asyncio.sleep(0.5)
        is_waiting = not all(search.done() for search in searches)
        os.kill(pid, signal.SIGKILL)
        assert is_waiting
        return await asyncio.gather(*searches)

    return asyncio.run(search())


def test_an_only_replica_hangs_dies_and_is_restarted(path, single, queries):
    with ShardedCollection(path) as docs:
        pid = pid_of(actor(docs, 1))
        os.kill(pid, signal.SIGSTOP)
        try:
            with pytest.raises(ShardTimeoutError, match="shard 1 is missing") as caught:
                docs.search(queries[0], timeout=1)
            assert caught.value.shards == (1,)
            found = docs.search(queries[0], timeout=10, allow_partial=True, **THOROUGH)
        finally:
            os.kill(pid, signal.SIGCONT)
        assert found.partial and found.missing_shards == (1,)
        assert_same(found, vecstore.Collection(shard_paths(path)[0]).search(queries[0], exact=True))

        expected = single.search(queries[0], exact=True)
        assert_same(search_while_dying(docs, queries[:1], pid)[0], expected)
        assert pid_of(actor(docs, 1)) != pid

        ray.kill(actor(docs, 0))
        assert_same(docs.search(queries[0], **THOROUGH), expected)


def test_a_replica_answers_for_one_that_hangs_or_dies(path, single, queries):
    with ShardedCollection(path, replicas=2) as docs:
        nodes = sorted(node["NodeID"] for node in ray.nodes() if node["Alive"])
        for shard in range(2):
            assert [node_of(actor(docs, shard, replica)) for replica in range(2)] == nodes
        expected = [single.search(query, exact=True) for query in queries[:4]]
        found = search_while_dying(docs, queries[:4], pid_of(actor(docs, 0)))
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)

        pid = pid_of(actor(docs, 1))
        os.kill(pid, signal.SIGSTOP)
        try:
            for query, answer in zip(queries[:4], expected, strict=True):
                assert_same(docs.search(query, timeout=6, **THOROUGH), answer)
        finally:
            os.kill(pid, signal.SIGCONT)


def test_the_shards_of_a_dead_node_move_to_another(cluster, path, single, queries):
    nodes, add_node = cluster
    doomed = add_node({"disk": 2})
    with ShardedCollection(path, timeout=120, actor_options={"resources": {"disk": 1}}) as docs:
        assert node_of(actor(docs, 0)) == doomed.node_id
        pids = [pid_of(actor(docs, shard)) for shard in range(2)]
        nodes.remove_node(doomed, allow_graceful=False)
        for pid in pids:  # which outlive their node by a moment
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        with pytest.raises(ShardError, match="shard 0 is missing .* shard 1 is missing"):
            docs.search(queries[0], timeout=1)
        spare = add_node({"disk": 2})
        assert_same(docs.search(queries[0], **THOROUGH), single.search(queries[0], exact=True))
        assert node_of(actor(docs, 0)) == spare.node_id
    nodes.remove_node(spare)


def test_a_shard_without_its_files_is_named_and_can_be_restored(path, single, queries, caplog):
    shutil.copytree(path, "docs")
    lost = shard_paths("docs")[1]
    lost.rename("aside")
    with ShardedCollection("docs") as docs:
        assert "shard 1 is missing" in caplog.text
        for call in (lambda: docs.search(queries[0]), docs.count):
            with pytest.raises(ShardError, match=r"shard 1 is missing \(FileNotFoundError"):
                call()
        assert docs.search(queries[0], allow_partial=True).missing_shards == (1,)
        os.rename("aside", lost)
        assert docs.count() == len(single)
