"""A Ray cluster of several nodes that talks to nothing but the loopback address."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

ADDRESS = "127.0.0.1"

assert "ray" not in sys.modules, "Ray reads these when it is imported"
os.environ.pop("RAY_ADDRESS", None)
os.environ.update(
    # Despite the name: or else Ray finds its address by the route to a public name server.
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    RAY_USAGE_STATS_ENABLED="0",
    RAY_USAGE_STATS_REPORT_URL="",  # or else Ray reports that reporting is off
    RAY_worker_niceness="0",  # or else any other busy process starves the workers
    RAY_DATA_DISABLE_PROGRESS_BARS="1",
    RAY_DATA_PARQUET_FOOTER_NUM_ACTORS="1",  # each is a process, and slow to start
)


@contextlib.contextmanager
def cluster(node_count, cpus_per_node=1):
    """Connects to its head, which has the resource "head". Yields it and a way to add a node."""
    # A short path, since Ray's sockets go there.
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as home:
        os.environ.update(HOME=home, RAY_TMPDIR=home)
        # Without this file, Ray asks the clouds' metadata servers where it is, reporting or not.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")

        import ray
        from ray.cluster_utils import Cluster

        nodes = Cluster(shutdown_at_exit=True)

        def add_node(resources=None, **options):
            return nodes.add_node(
                node_ip_address=ADDRESS,
                num_cpus=cpus_per_node,
                object_store_memory=500 << 20,
                resources={"TPU": 0, **(resources or {})},  # a TPU has a metadata server too
                **options,
            )

        try:
            add_node({"head": 1}, include_dashboard=False, no_monitor=True)
            for _ in range(node_count - 1):
                add_node()
            ray.init(address=nodes.address, _node_ip_address=ADDRESS)
            yield nodes, add_node
        finally:
            ray.shutdown()
            nodes.shutdown()
