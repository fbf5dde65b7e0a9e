"""Installing the Python client, and examples that follow on from one another."""

import shlex
import shutil
import subprocess
import sys

import pytest

from tests.docs.page import blocks
from tests.install.user import SOURCE

END = "\f"


def printed_by_each(user, name):
    """Runs the page's python blocks as one program."""
    examples = [block.text for block in blocks(name) if block.language == "python"]
    (user.home / "example.py").write_text(f"print(end={END!r})\n".join(examples))
    return iter(user.run(f"'{sys.executable}' example.py").split(END))


def pip_install(user, command):
    """Runs a page's command in an empty environment, and returns that one's Python.

    It runs in a fresh clone of the source as it is, whether committed or not."""
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    repository, environment = user.home / "akin.git", user.home / "environment"
    git = f"git -c user.name=test -c user.email= --git-dir {repository} --work-tree '{SOURCE}'"
    user.run(f"git init -q --bare {repository}; {git} add '{SOURCE}'; {git} commit -qm source")
    user.run(f"git clone -q {repository} clone")
    user.run(f"'{sys.executable}' -m venv --without-pip {environment}")
    words = shlex.split(command, comments=True)
    pip = [sys.executable, "-m", "pip", "--quiet", "--python", environment]
    # pip keeps the caller's settings, which may name a mirror or a proxy.
    subprocess.run([*pip, *words[1:], "--no-compile"], cwd=user.home / "clone", check=True)
    return environment / "bin/python"
