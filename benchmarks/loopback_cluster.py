"""A real Ray cluster of two nodes on this machine, for tests and benchmarks."""

import contextlib
import os
import secrets
import tempfile
from collections.abc import Iterator
from unittest import mock


@contextlib.contextmanager
def loopback_cluster(nodes: int = 2) -> Iterator[str]:
    """Gives its address. Each node has one CPU. Enter it before anything imports Ray."""
    private = {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this keeps Ray on loopback
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }
    with mock.patch.dict(os.environ, private), tempfile.TemporaryDirectory(prefix="ray") as folder:
        os.environ["RAY_TMPDIR"] = folder
        from ray._private.node import Node
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            # Even when both are off, the dashboard's process asks cloud metadata services where
            # it is, and reports that the statistics are off. So it is not started at all.
            with mock.patch.object(Node, "start_api_server"):
                for _ in range(nodes):
                    cluster.add_node(
                        node_ip_address="127.0.0.1",
                        include_dashboard=False,
                        include_log_monitor=False,
                        no_monitor=True,
                    )
            yield cluster.address
        finally:
            cluster.shutdown()
