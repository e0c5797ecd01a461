"""Prometheus metrics. No label names a document or a user, so their number is bounded."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_SIZES = (1, 2, 5, 10, 25, 50, 100, 250, 1_000, 5_000)


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.commits = self._counter("commits", "Commits made on this node")
        self.rejections = self._counter("rejections", "Refused submissions", "code")
        self.conflict_notices = self._counter("conflict_notices", "Conflicts pushed to watching agents")
        self.lock_waits = self._counter("lock_waits", "Appends that waited for another node")
        self.reloads = self._counter("reloads", "Replicas dropped because the log was reset or had a gap")
        self.drops = self._counter("drops", "Sockets that the server dropped or turned away", "reason")
        self.commit_seconds = self._histogram("commit_seconds", "From a group's first submission to its broadcast")
        self.append_seconds = self._histogram("append_seconds", "One durable write of a group")
        self.loop_lag_seconds = self._histogram("loop_lag_seconds", "How late the event loop runs a timer")
        self.batch_size = self._histogram("batch_size", "Commits in one group", _SIZES)
        self.connections = self._gauge("connections", "Open sockets")
        self.documents = self._gauge("documents", "Documents in memory")
        self.queue_bytes = self._gauge("queue_bytes", "Bytes waiting for slow sockets")
        self.tasks = self._gauge("tasks", "Tasks on the event loop")

    def _counter(self, name: str, text: str, *labels: str) -> Counter:
        return Counter(name, text, labels, namespace="canvasbus", registry=self.registry)

    def _gauge(self, name: str, text: str) -> Gauge:
        return Gauge(name, text, namespace="canvasbus", registry=self.registry)

    def _histogram(self, name: str, text: str, buckets: tuple[float, ...] = _SECONDS) -> Histogram:
        return Histogram(name, text, namespace="canvasbus", registry=self.registry, buckets=buckets)
