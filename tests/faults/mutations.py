"""Shows that the fault suite can fail: `python -m tests.faults.mutations` runs it with a safeguard taken out.

Each mutation is made in a temporary copy of the code.
"""

import os
import re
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


def findings(mutation):
    """What the checker found, by kind. A run that crashes proves nothing, so that raises."""
    with tempfile.TemporaryDirectory(prefix="canvasbus-mutant-") as copy:
        for folder in ("client_sdk", "server", "tests"):
            shutil.copytree(_ROOT / folder, Path(copy, folder), ignore=shutil.ignore_patterns("__pycache__"))
        if mutation:
            name, old, new = mutation
            source = Path(copy, name).read_text()
            assert old in source, f"{name} no longer holds {old!r}"
            Path(copy, name).write_text(source.replace(old, new))
        env = {**os.environ, "PYTHONPATH": os.pathsep.join(str(Path(copy, each)) for each in ("client_sdk", "server"))}
        result = subprocess.run([sys.executable, *_SUITE], cwd=copy, env=env, capture_output=True, text=True)
    if not result.stdout.startswith("single: "):
        raise RuntimeError(f"the suite crashed:\n{result.stderr[-4_000:]}")
    return dict(re.findall(r"^  (\w+) \(([\d,]+)\):", result.stdout, re.MULTILINE))


def main():
    surprises = 0
    for name, mutation in _MUTATIONS.items():
        found = findings(mutation)
        surprises += not found.keys() - {"unchecked"} if mutation else bool(found)
        print(f"{name}: {', '.join(f'{count} {kind}' for kind, count in found.items()) or 'nothing found'}", flush=True)
    return bool(surprises)


if __name__ == "__main__":
    sys.exit(main())
