"""Scripted clients that measure a server's speed and check that it was right. See docs/load-testing.md."""

from canvasbus.load.generator.client import Client
from canvasbus.load.history.checker import HistoryChecker
from canvasbus.load.history.verdict import Verdict
from canvasbus.load.script import scenario

__all__ = ["Client", "HistoryChecker", "Verdict", "scenario"]
