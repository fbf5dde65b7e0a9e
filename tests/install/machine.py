"""The throwaway machine of tests/systemd, for all that needs root."""

import contextlib
import shutil
import subprocess

import pytest

from tests.install.user import BUILD, SOURCE, make_command


class Machine:
    def __init__(self, manager):
        self.manager = manager

    def attempt(self, script, user="root"):
        """Runs a script in the source tree, or for another user at home, as after a new login."""
        become = ["setpriv", "--reuid", user, "--regid", user, "--init-groups"]
        folder = SOURCE if user == "root" else f"/home/{user}"
        return subprocess.run(
            ["nsenter", "-t", self.manager, "-m", "-p", "-n", "-u", *become]
            + ["env", "-i", "-C", str(folder), "USER=ada", "DEBIAN_FRONTEND=noninteractive"]
            + ["PATH=/run/tools:/usr/local/bin:/usr/bin:/usr/sbin"]
            + ["bash", "-e", "-o", "pipefail", "-c", script],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )

    def run(self, script, user="root"):
        result = self.attempt(script, user)
        assert result.returncode == 0, f"{script}\n{result.stdout}{result.stderr}"
        return result.stdout

    def write(self, path, text, user="root"):
        self.run(f"cat >{path} <<'THE END'\n{text}\nTHE END", user)


@contextlib.contextmanager
def boot():
    """Root there stands for ada under sudo, and is asked no questions."""
    with subprocess.Popen(
        [SOURCE / "tests/systemd/machine", SOURCE, BUILD],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as keeper:
        manager = keeper.stdout.readline().strip()
        if not manager.isdigit():
            assert keeper.wait() == 77
            pytest.skip(manager)
        machine = Machine(manager)
        machine.run("mkdir /run/tools && useradd -mU ada && useradd -mU stranger")
        # The manual says build/. Mounting on it hides what it held, which may be BUILD itself.
        if BUILD != SOURCE / "build":
            machine.run(f"mkdir -p build && mount --rbind '{BUILD}' build")
        make = make_command("/usr/bin/make", SOURCE / "build")
        machine.write("/run/tools/make", f'#!/bin/sh\nexec {make} MAKE=/run/tools/make "$@"')
        machine.write("/run/tools/sudo", '#!/bin/sh\nexec "$@"')
        machine.run("chmod +x /run/tools/*")
        if shutil.which("apt"):
            machine.run("mkdir -p /var/{lib/apt/lists,cache/apt/archives}/partial /var/log/apt")
            machine.write("/etc/apt/apt.conf.d/yes", 'APT::Get::Assume-Yes "true";')
        yield machine
    assert keeper.returncode == 0
