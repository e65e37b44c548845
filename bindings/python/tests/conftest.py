"""The tests need the `weft` program on the path, and the package with its library."""

import subprocess
import sys
import textwrap

import pytest

import weft

PRELUDE = "import math, os, signal, sys, threading, time\nimport numpy as np\nimport weft\n"


@pytest.fixture
def job():
    with weft.join() as alone:
        yield alone


@pytest.fixture
def interrupt_late(monkeypatch):
    """Makes a call as if Ctrl-C came just as the library had done it."""

    def run(module, action):
        def late(*arguments):
            weft._library.call(*arguments)
            raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(module, "call", late)
            action()

    return run


@pytest.fixture
def launch(tmp_path):
    """Runs a program on so many processes, or by itself with 0. Unless told otherwise, it must succeed."""

    def run(count, program, *, fails=False):
        script = tmp_path / "program.py"
        script.write_text(PRELUDE + textwrap.dedent(program))
        launcher = ["weft", "launch", "-n", str(count)] if count else []
        result = subprocess.run([*launcher, sys.executable, script], capture_output=True, text=True, timeout=150)
        assert (result.returncode != 0) == fails, result.stdout + result.stderr
        return result.stdout

    return run
