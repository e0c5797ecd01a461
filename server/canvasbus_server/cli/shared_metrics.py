"""A scrape reaches whichever worker takes it, so each shows the metrics of all, under a `worker` label."""

import logging
from collections.abc import Iterable
from pathlib import Path

from prometheus_client import CollectorRegistry, Metric, write_to_textfile
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector

from canvasbus_server.metrics import Metrics

logger = logging.getLogger("canvasbus.server")


class SharedMetrics(Collector):
    def __init__(self, metrics: Metrics, folder: Path, worker: int) -> None:
        self._own, self._path = metrics.registry, folder / f"{worker}.prom"
        metrics.registry = CollectorRegistry()
        metrics.registry.register(self)

    def publish(self) -> None:
        try:
            write_to_textfile(str(self._path), self._own)
        except OSError as error:
            logger.debug("this worker's metrics could not be shared: %s", error)

    def collect(self) -> Iterable[Metric]:
        """This worker's own also come from its file, or a counter could step back at the next scrape."""
        self.publish()
        families: dict[str, Metric] = {}
        for path in sorted(self._path.parent.glob("*.prom")):
            for family in text_string_to_metric_families(path.read_text()):
                samples = [each._replace(labels={**each.labels, "worker": path.stem}) for each in family.samples]
                family.samples = []
                families.setdefault(family.name, family).samples += samples
        return families.values()
