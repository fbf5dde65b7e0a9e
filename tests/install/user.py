"""A simulated user at a shell, with a private home folder and background processes."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

SOURCE = Path(__file__).resolve().parents[2]
BUILD = (SOURCE / os.environ.get("AKIN_BUILD", "build")).resolve()
PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]


def write_program(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def make_command(make="make", build=BUILD):
    """make, taking the build that is under test as it is, whatever flags it was made with."""
    return f"{make} -s -C '{SOURCE}' -o all BUILD='{build}'"


class User:
    def __init__(self, home):
        self.home = home
        self.sessions = []
        (home / ".config/akin").mkdir(parents=True)
        (home / ".config/akin/akind.conf").touch()  # Or the host's own would be read.
        self.env = {
            "HOME": str(home),
            "PATH": os.environ["PATH"],
            "LC_ALL": "C.UTF-8",
            "AKIN_SOCKET": str(home / "akin.sock"),
            "XDG_DATA_HOME": str(home / ".local/share"),
        }

    def add_to_path(self, folder):
        self.env["PATH"] = f"{folder}:{self.env['PATH']}"

    def attempt(self, script):
        """What the script exports stays set, and what it starts runs until close()."""
        # Files, because a daemon in the background would hold a pipe open.
        with (
            tempfile.TemporaryFile("w+") as out,
            tempfile.TemporaryFile("w+") as err,
            tempfile.NamedTemporaryFile("r") as exported,
        ):
            whole = f"{script}\nstatus=$?; env -0 >{exported.name}; exit $status"
            shell = subprocess.Popen(
                ["timeout", "--foreground", "300", "bash", "-e", "-o", "pipefail", "-c", whole],
                cwd=self.home,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
            self.sessions.append(shell)
            # Not reaped before close(), so that its number is not given to another process.
            status = os.waitid(os.P_PID, shell.pid, os.WEXITED | os.WNOWAIT).si_status
            self.env |= dict(pair.split("=", 1) for pair in exported.read().split("\0")[:-1])
            out.seek(0)
            err.seek(0)
            return subprocess.CompletedProcess(script, status, out.read(), err.read())

    def run(self, script):
        result = self.attempt(script)
        assert result.returncode == 0, f"{script}\n{result.stdout}{result.stderr}"
        return result.stdout

    def start_daemon(self, options=""):
        self.run(f"akind --backend cpu {options} & akin status --wait 60")

    def add_model(self, name):
        one = np.ones((1, 1), np.float32)
        save_file({"gate": one, "expert.0": one}, self.home / "model.safetensors")
        self.run(f"akin model add {name} model.safetensors")

    def close(self):
        for shell in self.sessions:
            os.killpg(shell.pid, signal.SIGKILL)
            shell.wait()
        self.sessions.clear()
