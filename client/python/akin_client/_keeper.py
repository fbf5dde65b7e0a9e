"""A program: _keeper.py FOLDER COMMAND...

It runs the command until standard input ends or has a byte, and then removes the folder. So a
private daemon ends even if its owner is killed. PR_SET_PDEATHSIG would not do: it follows the
thread that set it, and removes nothing.
"""

import os
import shutil
import subprocess
import sys
import threading


def main(folder: str, command: list[str]) -> None:
    try:
        daemon = subprocess.Popen(command, stdin=subprocess.DEVNULL)

        def stop_with_owner() -> None:
            os.read(0, 1)
            daemon.terminate()

        threading.Thread(target=stop_with_owner, daemon=True).start()
        daemon.wait()
    except OSError as error:
        print(error, file=sys.stderr)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
