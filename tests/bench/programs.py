"""A private akind, and the akin command on its socket."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class Akin:
    def __init__(self, build: Path, folder: Path) -> None:
        self.build = build
        self.socket = folder / "akin.sock"
        self.data = folder / "data"

    def command(self, *arguments: object) -> list[str]:
        parts = [self.build / "akin", "--socket", self.socket, "--json", *arguments]
        return [str(part) for part in parts]

    def run(self, *arguments: object, stdin: int | None = None) -> list[Any]:
        output = subprocess.check_output(self.command(*arguments), text=True, stdin=stdin)
        return [json.loads(line) for line in output.splitlines()]

    def await_full_speed(self) -> float:
        """Return the seconds for which axes were still being fitted, or rows re-encoded."""
        began = time.perf_counter()
        while self.run("status")[0]["search"]["reencoding"]:
            time.sleep(0.02)
        return time.perf_counter() - began

    @contextmanager
    def daemon(self, settings: list[str]) -> Iterator[int]:
        """Yield its process id, once it answers."""
        command = [str(self.build / "akind"), "--config", "/dev/null", "--socket", str(self.socket)]
        command += ["--data-dir", str(self.data), "--set", "daemon.log_level=warning"]
        with subprocess.Popen(command + [f"--set={setting}" for setting in settings]) as process:
            try:
                self.run("status", "--wait", 600)
                yield process.pid
            finally:
                process.terminate()


class TracedDaemon(subprocess.Popen[str]):
    """The daemon inside akin-device-bench, which times each kernel and copy with events."""

    def __init__(self, build: Path, socket: Path, settings: list[str]) -> None:
        command = [str(build / "akin-device-bench"), "--serve", str(socket), *settings]
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.socket = socket
        self.ask()

    def ask(self) -> Any:
        assert self.stdin and self.stdout
        print(file=self.stdin, flush=True)
        return json.loads(self.stdout.readline())

    def trace(self, call: Callable[[], None]) -> Any:
        """Return the microseconds of each kind of kernel or copy that the call has caused."""
        self.ask()
        call()
        return self.ask()
