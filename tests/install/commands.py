"""Runs commands, and reads the examples in the manual."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
DEVELOPER_BUILD = ROOT / "build" / "developer"
# Debian 12's is the oldest that knotwork supports. The one on the PATH, from pip, is the newest.
SYSTEM_CMAKE = "/usr/bin/cmake"


def run(*command, cwd=None, status=0):
    """Return all that a command prints, once it has ended with the given status."""
    result = subprocess.run(
        command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert result.returncode == status, result.stdout
    return result.stdout


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
