"""Handing freed memory back to the system, which glibc does not do unasked."""

import ctypes
import platform
import threading
import time
from functools import cache

_M_ARENA_MAX = -8
_TRIM_EVERY_S = 5


@cache
def keep_returning_memory() -> None:
    """Otherwise the server keeps 600 MB after building a library, and all that closed tabs used."""
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_ARENA_MAX, 1)  # `malloc_trim` leaves the top of each thread's own arena

    def trim() -> None:
        while True:
            time.sleep(_TRIM_EVERY_S)
            libc.malloc_trim(0)

    threading.Thread(target=trim, daemon=True).start()
