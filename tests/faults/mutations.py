"""Shows that the fault suite can fail: `python -m tests.faults.mutations` runs it with a safeguard taken out.

Each mutation is made in a temporary copy of the code.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_APPEND = "server/canvasbus_server/store/redis/lua/append.lua"
_MUTATIONS = {
    "no mutation": None,
    "no head check": (_APPEND, "heads[number] == appends[at + 1]", "true"),
    "no receipt look-up": ("client_sdk/canvasbus/core/bus.py", "earlier = staging.receipt(key)", "earlier = None"),
}
_SUITE = ("-m", "tests.faults.run", "single", "--faults", "15", "--commits", "5000", "--patience", "20")


def suite_passes(mutation):
    with tempfile.TemporaryDirectory(prefix="canvasbus-mutant-") as copy:
        for package in ("client_sdk/canvasbus", "server", "tests"):
            shutil.copytree(_ROOT / package, Path(copy, package), ignore=shutil.ignore_patterns("__pycache__"))
        if mutation:
            name, old, new = mutation
            source = Path(copy, name).read_text()
            assert old in source, f"{name} no longer holds {old!r}"
            Path(copy, name).write_text(source.replace(old, new))
        path = os.pathsep.join(str(Path(copy, package)) for package in ("client_sdk", "server"))
        return (
            subprocess.run([sys.executable, *_SUITE], cwd=copy, env={**os.environ, "PYTHONPATH": path}).returncode == 0
        )


def main():
    surprises = 0
    for name, mutation in _MUTATIONS.items():
        has_passed = suite_passes(mutation)
        surprises += has_passed == bool(mutation)
        print(f"== {name}: the suite {'passed' if has_passed else 'failed'}", flush=True)
    return bool(surprises)


if __name__ == "__main__":
    sys.exit(main())
