"""Set up a virtual environment in the checkout, then run the demo or the tests in it.

python3 scripts/run.py demo [ARGUMENTS FOR canvasbus demo]
python3 scripts/run.py test [ARGUMENTS FOR pytest]
"""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
TOOLS = VENV / "tools"
PINS = ROOT / "constraints.txt"
#: Programs that the tests use, with their packages in Debian and in conda-forge.
PROGRAMS = {
    "redis-server": ("redis-server", "redis-server"),
    "node": ("nodejs", "nodejs"),
    "npm": ("npm", "nodejs"),
    "chromium": ("chromium", None),
    "openssl": ("openssl", "openssl"),
    "nginx": (None, "nginx"),  # Debian's would start a public web server.
    "docker-compose": (None, "docker-compose"),  # Debian's is too old.
}


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, cwd=ROOT, check=False).returncode == 0


def install_package(extras: str) -> None:
    recipe = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + PINS.read_bytes()).hexdigest()
    stamp = VENV / f"installed{extras}"
    if stamp.exists() and stamp.read_text() == recipe:
        return
    print(f"Installing canvasbus into {VENV}", file=sys.stderr)
    if not BIN.exists():
        venv.create(VENV, with_pip=True)
    pip = (BIN / "python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    if not succeeds(*pip, "--constraint", PINS, "--editable", f".{extras}"):
        sys.exit("pip could not install canvasbus")
    stamp.write_text(recipe)


def install_programs() -> None:
    """Use apt-get as root and otherwise a conda client. Tests that need what is still missing say so."""
    can_use_apt = shutil.which("apt-get") and os.geteuid() == 0
    conda = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    for program, (debian, conda_forge) in PROGRAMS.items():
        if not shutil.which(program) and can_use_apt and debian and succeeds("apt-get", "update", "-qq"):
            succeeds("apt-get", "install", "-qq", "--yes", debian)
        if not shutil.which(program) and conda and conda_forge:
            verb = "install" if TOOLS.exists() else "create"
            succeeds(conda, verb, "--quiet", "--yes", "--prefix", TOOLS, "--channel", "conda-forge", conda_forge)
        if not shutil.which(program):
            print(f"{program} could not be installed, so the tests that need it are skipped", file=sys.stderr)


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script runs before anything checks the version
        sys.exit("canvasbus needs Python 3.11 or later")
    os.environ["PATH"] = os.pathsep.join((str(BIN), os.environ["PATH"], str(TOOLS / "bin")))
    job, arguments = sys.argv[1:2], sys.argv[2:]
    if job == ["demo"]:
        install_package("")
        os.execv(BIN / "canvasbus", [str(BIN / "canvasbus"), "demo", *arguments])
    elif job == ["test"]:
        install_package("[dev]")
        install_programs()
        if shutil.which("npm"):
            succeeds("npm", "install", "--no-audit", "--no-fund", "--no-package-lock", "--loglevel=error")
        os.chdir(ROOT)
        os.execv(BIN / "python", [str(BIN / "python"), "-m", "pytest", *arguments])
    sys.exit(__doc__)


if __name__ == "__main__":
    main()
