"""Finds the daemon's socket."""

import os
import stat

SYSTEM_SOCKET = "/run/akin/akin.sock"
FALLBACK_FOLDER = "/tmp/akin-{uid}"


def default_socket() -> str:
    if named := os.environ.get("AKIN_SOCKET"):
        return named
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    folder = f"{runtime}/akin" if runtime else FALLBACK_FOLDER.format(uid=os.geteuid())
    own = f"{folder}/akin.sock"
    return own if os.path.exists(own) and (runtime or _is_private(folder)) else SYSTEM_SOCKET


def _is_private(folder: str) -> bool:
    """Anyone can make a folder in /tmp, and listen there for another user's vectors."""
    about = os.lstat(folder)
    others_write = about.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return stat.S_ISDIR(about.st_mode) and about.st_uid == os.geteuid() and not others_write
