"""Redis as people deploy it, as real processes on loopback."""

import os
import time
from contextlib import ExitStack, suppress

import redis
from redis.backoff import NoBackoff
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot
from redis.retry import Retry

from tests.support.processes import Process, RedisProcess, free_port, need

#: The default build, and any others that the variable lists, such as Redis 8 and Valkey.
BUILDS = ["redis-server", *filter(None, os.environ.get("CANVASBUS_TEST_REDIS_BUILDS", "").split(os.pathsep))]
_QUICK_SYNC = ("--repl-diskless-sync-delay", "0")


def tell(server, *words, **options):
    """One command, and its reply as Redis gave it."""
    options = {"protocol": 2, "socket_timeout": 30, "retry": Retry(NoBackoff(), 0), **options}
    with redis.Redis(host="127.0.0.1", port=server.port, **options) as client:
        client.response_callbacks.clear()
        return client.execute_command(*words)


def wait_for(condition, what):
    deadline = time.monotonic() + 90
    while time.monotonic() < deadline:
        with suppress(redis.RedisError):
            if found := condition():
                return found
        time.sleep(0.05)
    raise TimeoutError(f"gave up waiting for {what}")


def is_primary(server):
    return tell(server, "ROLE")[0] == b"master"


def follows(replica, primary):
    role = tell(replica, "ROLE")
    return role[2:4] == [primary.port, b"connected"] and b"state=online" in tell(primary, "INFO", "replication")


class Setup(ExitStack):
    """`url` reaches it. Its methods block, so async code calls them in a thread."""

    def __init__(self, folder, program="redis-server"):
        super().__init__()
        self.folder, self.program, self.servers = folder, program, []

    def __enter__(self):
        try:
            self.build()
        except BaseException:
            self.close()
            raise
        return self

    def add(self, *options):
        server = RedisProcess(self.folder / str(len(self.servers)), *_QUICK_SYNC, *options, program=self.program)
        # A write past a file size limit then fails, as on a full disk, rather than ending the process.
        server.command = ["sh", "-c", 'trap "" XFSZ; exec "$@"', "sh", *server.command]
        self.servers.append(self.enter_context(server))
        return server

    def primaries(self):
        return [server for server in self.servers if is_primary(server)]

    def primary_of(self, doc):
        return self.primaries()[0]

    def replica_of(self, primary):
        return wait_for(lambda: next((each for each in self.servers if follows(each, primary)), None), "a replica")


class Single(Setup):
    def build(self):
        self.url = self.add().url


class Sentinels(Setup):
    """A primary, a replica and one Sentinel. A quorum of several would test Redis, not canvasbus."""

    def build(self):
        primary = self.add()
        self.add("--replicaof", "127.0.0.1", str(primary.port))
        self.replica_of(primary)
        port, config = free_port(), self.folder / "sentinel.conf"
        config.write_text(
            f"bind 127.0.0.1\nport {port}\nsentinel monitor main 127.0.0.1 {primary.port} 1\n"
            "sentinel down-after-milliseconds main 2000\nsentinel failover-timeout main 3000\n"
        )
        self.sentinel = self.enter_context(Process([need(self.program), config, "--sentinel"], port, self.folder))
        self.url = f"redis+sentinel://127.0.0.1:{port}/main"
        self.settle()

    def settle(self):
        def knows_replica():
            replicas = tell(self.sentinel, "SENTINEL", "REPLICAS", "main")
            return any(b"slave" in fields and b"ok" in fields for fields in replicas)

        wait_for(knows_replica, "the Sentinel to find the replica")

    def await_promotion(self, replica):
        asked = (self.sentinel, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main")
        wait_for(lambda: int(tell(*asked)[1]) == replica.port, "a failover")

    def rejoin(self, server, primary):
        server.command = [*server.command, "--replicaof", "127.0.0.1", str(primary.port)]
        server.start()
        self.replica_of(primary)
        self.settle()


class Cluster(Setup):
    """Three shards, each with a replica unless told otherwise."""

    def __init__(self, folder, program="redis-server", replicas=True):
        super().__init__(folder, program)
        self._size = 6 if replicas else 3

    def build(self):
        options = ["--cluster-enabled", "yes", "--cluster-node-timeout", "2000"]
        options += ["--cluster-require-full-coverage", "no", "--cluster-replica-validity-factor", "0"]
        buses = [free_port() for _ in range(self._size)]
        servers = [self.add(*options, "--cluster-port", str(bus)) for bus in buses]
        for number, server in enumerate(servers):
            tell(server, "CLUSTER", "SET-CONFIG-EPOCH", number + 1)
        for number, server in enumerate(servers[:3]):
            first, end = (REDIS_CLUSTER_HASH_SLOTS * share // 3 for share in (number, number + 1))
            tell(server, "CLUSTER", "ADDSLOTSRANGE", first, end - 1)
        for number, server in enumerate(servers):
            for other, bus in zip(servers[:number], buses, strict=False):
                tell(server, "CLUSTER", "MEET", "127.0.0.1", other.port, bus)
        for replica, primary in zip(servers[3:], servers, strict=False):
            wait_for(lambda: tell(replica, "CLUSTER", "REPLICATE", tell(primary, "CLUSTER", "MYID")), "a meeting")  # noqa: B023
        self.url = f"redis://127.0.0.1:{servers[0].port},127.0.0.1:{servers[1].port}"
        self.settle()

    def settle(self):
        def is_whole(server):
            nodes = tell(server, "CLUSTER", "NODES")
            is_known = nodes.count(b"master") == 3 and nodes.count(b"slave") == self._size - 3 and b"fail" not in nodes
            info = tell(server, "CLUSTER", "INFO")
            return is_known and b"cluster_state:ok" in info and b"cluster_slots_ok:16384" in info

        wait_for(lambda: all(map(is_whole, self.servers)), "the Cluster")
        for primary in self.primaries() if self._size > 3 else ():
            self.replica_of(primary)

    def primary_of(self, doc):
        slot, ranges = key_slot(doc.encode()), tell(self.servers[0], "CLUSTER", "SLOTS")
        port = next(owner[1] for first, last, owner, *_ in ranges if first <= slot <= last)
        return next(server for server in self.servers if server.port == port)

    def await_promotion(self, replica):
        wait_for(lambda: is_primary(replica), "a failover")

    def rejoin(self, server, primary):
        server.start()
        self.settle()
