"""Memory that the daemon may map.

Builds of Python for an old C library, such as conda's, lack `os.memfd_create` and the seals' names
even on a new system. So this goes by the library that is running, and by Linux's numbers.
"""

import ctypes
import fcntl
import os

_MFD_CLOEXEC, _MFD_ALLOW_SEALING = 1, 2
_F_ADD_SEALS, _F_SEAL_SHRINK = 1033, 2
_memfd_create = getattr(ctypes.CDLL(None), "memfd_create", None)


def sealed_memory(size: int) -> int:
    """Return a descriptor, or raise OSError."""
    flags = _MFD_CLOEXEC | _MFD_ALLOW_SEALING
    descriptor: int = _memfd_create(b"akin", flags) if _memfd_create else -1
    if descriptor < 0:
        raise OSError("memfd_create has failed")
    try:
        os.ftruncate(descriptor, size)
        fcntl.fcntl(descriptor, _F_ADD_SEALS, _F_SEAL_SHRINK)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor
