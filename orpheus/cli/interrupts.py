"""Ctrl-C ends any command within two seconds."""

import os
import signal
import threading
import time
from contextlib import suppress

#: Time for Python to unwind in good order, which it cannot begin during a native call.
_GRACE_S = 1.2


def stop_promptly_on_ctrl_c() -> None:
    """Watch for the signal from a thread. Every file is written so that a kill leaves it whole."""
    signals, wake_up = os.pipe()
    os.set_blocking(wake_up, False)
    signal.set_wakeup_fd(wake_up, warn_on_full_buffer=False)
    threading.Thread(target=_watch, args=[signals], daemon=True).start()


def _watch(signals: int) -> None:
    while os.read(signals, 1)[0] != signal.SIGINT:
        pass
    deadline = time.monotonic() + _GRACE_S
    import psutil

    time.sleep(max(deadline - time.monotonic(), 0))
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(128 + signal.SIGINT)
