"""Records the tensors of a PyTorch run as a vkpool trace, with shapes and operator tags.

    with vkpool_torch.Recorder("trace.json") as recorder:
        recorder.add_module(model)
        for batch in batches:
            recorder.mark("step")
            model(batch)
"""

from __future__ import annotations

import contextlib
import json
import logging
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from types import TracebackType
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode

# Types that vkpool knows. Tensors of any other are recorded by their size.
_DTYPES = frozenset(
    "float64 float32 float16 bfloat16 int64 int32 int16 int8 uint64 uint32 uint16 uint8 bool "
    "complex32 complex64 complex128 float8_e4m3fn float8_e4m3fnuz float8_e5m2 "
    "float8_e5m2fnuz".split()
)


@dataclass
class _Storage:
    # While it is held, no other storage can have the same key.
    reference: Any
    request: int
    size: int


def _tensors_in(value: object) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from _tensors_in(item)
    elif isinstance(value, Mapping):
        yield from _tensors_in(list(value.values()))


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    """A context in which each new storage is a request, tagged with the operator that made it.

    `device` keeps to one device ("cuda:0") or kind of device ("cuda"). A tensor that is older than
    the recording is added when an operator first uses it. An exception leaves the trace cut short.
    So does a write that fails, which is logged while the program runs on.
    """

    def __init__(self, path: str | os.PathLike[str], name: str | None = None,
                 device: str | None = None) -> None:
        super().__init__()
        self._device = None if device is None else torch.device(device)
        self._storages: dict[int, _Storage] = {}
        self._requests = 0
        # Autograd runs a backward pass on threads of its own.
        self._lock = threading.RLock()
        meta = {"source": f"vkpool_torch, PyTorch {torch.__version__}"}
        if name is not None:
            meta["name"] = name
        self._file = open(path, "w", encoding="ascii")
        self._put('{"format":"vkpool-trace","version":1,"recording":true,'
                  f'"meta":{json.dumps(meta)},"events":[\n')
        self.mark("load")

    def mark(self, name: str) -> None:
        """Starts a phase: a step, a batch or a token."""
        with self._lock:
            self._return_dead()
            self._write(op="mark", name=name)
            self._put("", flush=True)

    def add(self, tensors: object, tag: str) -> None:
        """Records tensors that already exist: one, or lists and dictionaries of them."""
        with self._lock:
            self._return_dead()
            self._note_all(tensors, tag)

    def add_module(self, module: Any, tag: str = "weights") -> None:
        """Records a module's parameters and buffers."""
        self.add([*module.parameters(), *module.buffers()], tag)

    def __torch_dispatch__(self, func: Callable[..., Any], types: object,
                           args: tuple[Any, ...] = (),
                           kwargs: dict[str, Any] | None = None) -> Any:
        operator = str(getattr(func, "overloadpacket", func)).replace(".", "::", 1)
        # torch.tensor() makes its storage before any operator sees it.
        self.add([args, kwargs], operator if "lift_fresh" in operator else "before recording")
        result = func(*args, **(kwargs or {}))
        with self._lock:
            self._note_all(result, operator)
        return result

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 traceback: TracebackType | None) -> None:
        super().__exit__(kind, error, traceback)
        with self._lock:
            self._return_dead()
            if error is None or (isinstance(error, SystemExit) and not error.code):
                self._put('{"op":"end"}\n]}\n', flush=True)
            self._close()

    def _put(self, text: str, flush: bool = False) -> None:
        if self._file.closed:
            return
        try:
            self._file.write(text)
            if flush:
                self._file.flush()
        except OSError as error:
            logging.getLogger(__name__).warning(
                "vkpool: recording stops: cannot write %r: %s", self._file.name, error.strerror)
            self._close()

    def _close(self) -> None:
        with contextlib.suppress(OSError):
            self._file.close()

    def _write(self, **event: object) -> None:
        self._put(json.dumps(event, separators=(",", ":")) + ",\n")

    def _return_dead(self) -> None:
        for key in [key for key, known in self._storages.items() if known.reference.expired()]:
            self._write(op="return", id=self._storages.pop(key).request)

    def _wanted(self, tensor: Any) -> bool:
        if tensor.layout != torch.strided or tensor.device.type == "meta":
            return False
        return self._device is None or (tensor.device.type == self._device.type
                                        and self._device.index in (None, tensor.device.index))

    def _note_all(self, tensors: object, tag: str) -> None:
        for tensor in filter(self._wanted, _tensors_in(tensors)):
            self._note(tensor, tag)

    def _note(self, tensor: Any, tag: str) -> None:
        # PyTorch 1 has no untyped_storage().
        storage = getattr(tensor, "untyped_storage", tensor.storage)()
        size = storage.nbytes()
        known = self._storages.get(storage._cdata)
        if size == (known.size if known else 0):
            return

        self._requests += 1
        dtype = str(tensor.dtype).split(".")[-1]
        if dtype in _DTYPES and tensor.numel() * tensor.element_size() == size:
            self._write(op="alloc", id=self._requests, shape=list(tensor.shape), dtype=dtype,
                        tag=tag)
        else:
            self._write(op="alloc", id=self._requests, size=size, tag=tag)
        # A storage that is resized holds both sizes while it is copied.
        if known:
            self._write(op="return", id=known.request)
        self._storages[storage._cdata] = _Storage(StorageWeakRef(storage), self._requests, size)
