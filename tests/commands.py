"""The installed command."""

import os
import subprocess
import sys
from pathlib import Path

COMMAND = Path(sys.executable).with_name("likelier")


def run(line, **environment):
    return subprocess.run(
        [COMMAND, *(line.split() if isinstance(line, str) else line)],
        capture_output=True,
        text=True,
        env=os.environ | environment,
        check=False,
    )
