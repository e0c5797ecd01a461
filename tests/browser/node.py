"""Running the JavaScript client's own tests."""

import os
import subprocess
from pathlib import Path

from tests.support.processes import need

ROOT = Path(__file__).parents[2]
CLIENT = ROOT / "client_sdk" / "js"


def run(*command, cwd=CLIENT, **variables):
    result = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True, timeout=150)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def run_node(*arguments, **options):
    # The flag gives Node 20 the WebSocket that later versions have anyway.
    return run(need("node"), "--experimental-websocket", *arguments, **options)


def run_node_tests(name, **variables):
    assert "\n# fail 0\n" in run_node("--test-reporter=tap", f"test/{name}", **variables)
