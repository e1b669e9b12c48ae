"""Runs TensorFlow's tests in a process of their own, which must also end cleanly."""

import subprocess
import sys
from pathlib import Path


def test_tensorflow():
    cases = Path(__file__).with_name("tensorflow_cases.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", cases]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
