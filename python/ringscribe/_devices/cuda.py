"""Copies a CUDA tensor to the host without waiting for its device, and without importing torch."""

import contextlib
import ctypes
import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

from ringscribe._values import tensors

_CAPTURE_MODE_RELAXED = 2


def can_copy(tensor: Any) -> bool:
    dense = tensor.layout is sys.modules["torch"].strided and not tensor.is_nested
    return bool(tensor.is_cuda and dense and not tensor.is_quantized and tensors.is_plain(tensor))


def refuse_capture(tensor: Any) -> None:
    """A captured copy would not run now, and each replay would write to memory that was freed."""
    cuda = sys.modules["torch"].cuda
    with cuda.device(tensor.device):
        if cuda.is_current_stream_capturing():
            raise ValueError(
                "ringscribe: a tensor has no value while a CUDA graph is being captured: record it "
                "after each replay()"
            )


def start_copy(tensor: Any) -> Callable[[], Any]:
    """Copies on the current stream of its device. The result lets another thread wait for it."""
    torch, device = sys.modules["torch"], tensor.device
    with torch.cuda.device(device):
        stream, source = torch.cuda.current_stream(device), tensor.detach()
        # torch keeps pinned memory in a pool, and reuses a block only when its copies have ended.
        host = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu", pin_memory=True)
        # Without this, the stream that made the tensor could reuse its memory before the copy.
        source.record_stream(stream)
        host.copy_(source, non_blocking=True)
        copied = torch.cuda.Event(blocking=True)  # Waiting for it does not spin.
        copied.record(stream)

    def wait() -> Any:
        _ignore_captures(threading.get_ident())
        torch.cuda.set_device(device)  # A new thread has device 0, and would make a context there.
        copied.synchronize()
        return host

    return wait


@functools.cache
def _ignore_captures(thread: int) -> None:
    """Lets this thread wait for an event during another's capture, which that would invalidate."""
    with contextlib.suppress(OSError):  # ROCm has no such library.
        mode = ctypes.c_int(_CAPTURE_MODE_RELAXED)
        ctypes.CDLL("libcuda.so.1").cuThreadExchangeStreamCaptureMode(ctypes.byref(mode))
