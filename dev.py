"""Run a command in this project's own environment, which is made or updated first if need be.

python3 dev.py proxim --help
python3 dev.py pytest
python3 dev.py ruff check        (likewise mypy and lint-imports)
python3 dev.py python -m benchmarks
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
EXTRAS = {
    "proxim": "plot,formats",
    "pytest": "test",
    "ruff": "lint",
    "mypy": "lint",
    "lint-imports": "lint",
    "python": "bench",
}


def install(extras: str) -> None:
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()[:12]
    receipt = ENVIRONMENT / f"installed-{extras}-{wanted}"
    if receipt.exists():
        return
    print(f"Installing proxim[{extras}] into {ENVIRONMENT.name}; this happens once.", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    pip = [PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.run([*pip, "--editable", f"{ROOT}[{extras}]"], stdout=sys.stderr).returncode:
        sys.exit("The installation failed; see pip's message above.")
    receipt.touch()


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("proxim needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in EXTRAS:
        sys.exit(__doc__)
    install(EXTRAS[sys.argv[1]])
    return subprocess.run([PROGRAMS / sys.argv[1], *sys.argv[2:]]).returncode


if __name__ == "__main__":
    sys.exit(main())
