"""Fixtures of tests/install and tests/docs."""

import tempfile
from pathlib import Path

import pytest

from tests.install.machine import boot
from tests.install.user import User, make_command


@pytest.fixture
def newcomer():
    """A user who has not installed akin."""
    # pytest's own folders can be too deep for a socket's path.
    with tempfile.TemporaryDirectory(prefix="akin-") as home:
        user = User(Path(home))
        yield user
        user.close()


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("installer"))
    user.run(f"{make_command()} install PREFIX=~/prefix")
    user.close()
    return user.home / "prefix"


@pytest.fixture
def user(newcomer, prefix):
    """A user who has installed akin, and runs no daemon yet."""
    newcomer.add_to_path(prefix / "bin")
    newcomer.env["PKG_CONFIG_PATH"] = str(prefix / "lib/pkgconfig")
    return newcomer


@pytest.fixture
def machine():
    with boot() as booted:
        yield booted
