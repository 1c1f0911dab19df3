import os
import subprocess
import sys
from pathlib import Path


def test_a_sixth_of_the_entries_goes_as_expected():
    # In a process of its own, as the suite forks.
    path = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    command = [sys.executable, "-m", "opinfo", "--quick"]
    env = {**os.environ, "PYTHONPATH": path}
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
