"""Records the tensors of a PyTorch run as a vkpool trace, with shapes, roles, modules and lines.

    with vkpool_torch.Recorder("trace.json") as recorder:
        recorder.add_module(model)
        for batch in batches:
            recorder.mark("step")
            model(batch)

This file needs only PyTorch, so it can be copied alone. It is also `vkpool.torch.Recorder`.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import itertools
import json
import logging
import os
import re
import sys
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from types import FrameType, TracebackType
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensor
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode

_LOG = logging.getLogger(__name__)

# Types that vkpool knows. Tensors of any other are recorded by their size.
_DTYPES = frozenset(
    "float64 float32 float16 bfloat16 int64 int32 int16 int8 uint64 uint32 uint16 uint8 bool "
    "complex32 complex64 complex128 float8_e4m3fn float8_e4m3fnuz float8_e5m2 "
    "float8_e5m2fnuz".split()
)

# What a storage is for shows only as it is used, so its role moves along this list, never back.
_ROLES = (None, "temporaries", "activations", "unused graph", "saved activations", "buffers",
          "gradients", "optimizer state", "parameters")

_OLDER = "before recording"
_MAX_FRAMES = 24

_CAVEATS = {
    # vkpool says this itself, but only of a trace that has no other caveat of the kind.
    "scratch": ("lower_bound", "vkpool_torch sees the tensors that operators return, not the "
                "scratch memory inside them, so the real peak may be much higher. A memory "
                "snapshot or the PyTorch profiler sees both."),
    "older": ("lower_bound", "Some tensors were made before the recording or out of its sight. "
              "Each counts from when it was first seen, and one that was never used is missing."),
    "compiled": ("lower_bound", "The program has code from torch.compile, which allocates without "
                 "operators. Such a tensor counts only once an operator uses it. Record without "
                 "torch.compile, or take a memory snapshot, to see them all."),
    "unseen uses": ("unseen_uses", "Compiled code uses tensors unseen, so one may be needed for "
                    "longer than the trace's uses show."),
    "not compiled": ("changed_program", "This PyTorch does not compile under a recorder, so any "
                     "torch.compile ran eagerly. PyTorch 2.10 and later do compile."),
    "formula": ("changed_program", "Under a recorder, PyTorch may take another route to these "
                "operators or their gradients, which rounds otherwise: {}."),
    "threads": ("lower_bound", "Other Python threads were running. A tensor that they made counts "
                "only once the recorded thread uses it."),
    "opaque": ("lower_bound", "The temporaries inside these operators are missing: {}."),
    "unreadable": ("uncounted", "The recorder could not measure some tensors: {}."),
    "fake": ("lower_bound", "The trace holds fake tensors, at the sizes that real ones would have. "
             "A real device may choose other kernels."),
    "late": ("inconsistent", "Too many tensors were live for this PyTorch to follow each, so some "
             "are returned late. PyTorch 2.13 has no such limit."),
}

# Operators that are whole layers, and so hold far more than they return.
_FUSED = frozenset(["aten::_transformer_encoder_layer_fwd", "aten::_native_multi_head_attention",
                    "aten::mkldnn_rnn_layer", "aten::_cudnn_rnn", "aten::_trilinear"])

# PyTorch's own code asks whether any mode is on before it calls these, or differentiates them.
_OTHER_FORMULA = frozenset(
    "aten::prod aten::cumprod aten::_linalg_svd aten::_linalg_eigh aten::linalg_eig "
    "aten::linalg_pinv aten::linalg_lstsq".split()
)

# These read a tensor without an operator. True marks those that hand out its memory for good.
_READERS = {"numpy": True, "data_ptr": True, "__dlpack__": True, "tolist": False,
            "__reduce_ex__": False}

_SPARSE_PARTS = {
    "torch.sparse_coo": ("_indices", "_values"),
    "torch.sparse_csr": ("crow_indices", "col_indices", "values"),
    "torch.sparse_bsr": ("crow_indices", "col_indices", "values"),
    "torch.sparse_csc": ("ccol_indices", "row_indices", "values"),
    "torch.sparse_bsc": ("ccol_indices", "row_indices", "values"),
}

_TORCH_FOLDER = os.path.dirname(torch.__file__) + os.sep
_PACKAGE_FOLDER = os.path.join(os.path.dirname(__file__), "vkpool") + os.sep
_OPTIMIZER_FILE = torch.optim.Optimizer.__init__.__code__.co_filename
_DEVICE_OF = torch.ops.prim.device.default
_MODULE_CALL = torch.nn.Module.__call__.__code__
_BACKWARD_CALLS = (torch.autograd.backward.__code__, torch.autograd.grad.__code__)

# Where frees are not reported, each operator asks this many new storages, and as many others.
_POLLED = 1024

_autograd_node: Callable[[], Any] = getattr(torch._C, "_current_autograd_node", lambda: None)


@functools.lru_cache(maxsize=None)
def _program_file(path: str) -> str | None:
    """The name of a source file, or None if it is PyTorch's, generated by it, or ours."""
    if path == __file__ or path.startswith((_TORCH_FOLDER, _PACKAGE_FOLDER, "<eval_with_key>")):
        return None
    cache = os.environ.get("TORCHINDUCTOR_CACHE_DIR") or "torchinductor_"
    return None if cache in path else os.path.basename(path)


@functools.lru_cache(maxsize=None)
def _operator_name(func: Any) -> str:
    name = str(getattr(func, "overloadpacket", func)).replace(".", "::", 1)
    return name if "::" in name else f"higher_order::{name}"


@functools.lru_cache(maxsize=None)
def _only_reads_shapes(func: Any) -> bool:
    """Whether the operator needs no input's bytes, and could as well be run later."""
    name = _operator_name(func).split("::")[-1]
    # A tensor is detached on its way to code that the recorder cannot see.
    is_view = getattr(func, "is_view", False) and name != "detach"
    return is_view or name.endswith("_like") or name.startswith(("new_", "sym_", "_unsafe_view"))


def _tensors_in(value: object) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (list, tuple)):
        for item in value:
            if not isinstance(item, (int, float)):
                yield from _tensors_in(item)
    elif isinstance(value, Mapping):
        yield from _tensors_in(list(value.values()))


def _dispatches(kind: Any) -> bool:
    """Whether tensors of this class run their operators themselves, as a DTensor does."""
    return (kind.__torch_dispatch__ is not torch._C._disabled_torch_dispatch_impl
            and not issubclass(kind, FakeTensor))


def _parts_of(tensor: Any) -> Iterator[Any]:
    """The tensors that hold this one's memory."""
    if _dispatches(type(tensor)):
        if hasattr(tensor, "__tensor_flatten__"):
            inner = [getattr(tensor, name) for name in tensor.__tensor_flatten__()[0]]
        else:
            inner = [value for value in vars(tensor).values() if value is not tensor]
            # A wrapper's own storage has a size, but no memory.
            with contextlib.suppress(RuntimeError):
                if _storage_of(tensor).data_ptr():
                    yield tensor
        for each in _tensors_in(inner):
            yield from _parts_of(each)
    elif tensor.layout is torch.strided:
        yield tensor
    else:
        with torch._C._DisableTorchDispatch(), torch.no_grad():
            parts = [getattr(tensor, name)() for name in _SPARSE_PARTS[str(tensor.layout)]]
        yield from parts


def _storage_of(tensor: Any) -> Any:
    # PyTorch 1 has no untyped_storage().
    return tensor.untyped_storage() if hasattr(tensor, "untyped_storage") else tensor.storage()


def _reports_frees() -> bool:
    """Whether a weak reference to a storage ends just when its memory is freed.

    In PyTorch 1 it ends earlier, and in 2.6 not while a StorageWeakRef is held.
    """
    tensor = torch.empty(1, device="cpu")
    ended: list[object] = []
    references = StorageWeakRef(_storage_of(tensor)), weakref.ref(_storage_of(tensor), ended.append)
    if ended:
        return False
    del tensor
    return bool(ended) and references[0].expired()


_REPORTS_FREES = _reports_frees()


def _has_compiled() -> bool:
    frames = sys.modules.get("torch._dynamo.convert_frame")
    return bool(getattr(getattr(frames, "output_codes", None), "seen", None))


class _Place:
    """Where the program is, as read from the call stack.

    Hooks on modules would tell the same, but they turn fused paths off and make torch.compile
    start again. Reading a frame's variables keeps them alive, so that is done only in two
    wrappers whose variables last for the whole call anyway.
    """

    def __init__(self) -> None:
        self.modules: list[Any] = []
        self.optimizer: Any = None
        self.node = _autograd_node()
        self.backward = self.node is not None
        self.inputs: list[_Storage] = []
        self.builds_graph = False
        self._frames: list[tuple[str, str, int]] = []
        frame: FrameType | None = sys._getframe(1)
        while frame is not None:
            code = frame.f_code
            file = _program_file(code.co_filename)
            if file is not None:
                if len(self._frames) < _MAX_FRAMES:
                    self._frames.append((code.co_name, file, frame.f_lineno))
            elif code is _MODULE_CALL:
                self.modules.append(frame.f_locals["self"])
            elif code is _BACKWARD_CALLS[0] or code is _BACKWARD_CALLS[1]:
                self.backward = True
            elif code.co_name == "wrapper" and code.co_filename == _OPTIMIZER_FILE:
                for first in frame.f_locals.get("args", ())[:1]:
                    if isinstance(first, torch.optim.Optimizer):
                        self.optimizer = first
            frame = frame.f_back

    def stack(self) -> list[str]:
        return [f"{function} ({file}:{line})" for function, file, line in self._frames]


class _TraceFile:
    """Writes a trace. The header has room for caveats, so one that is cut short has them too."""

    _ROOM = 3072

    def __init__(self, path: str | os.PathLike[str], name: str | None) -> None:
        self._meta: dict[str, object] = {"source": f"vkpool_torch, PyTorch {torch.__version__}"}
        if name is not None:
            self._meta["name"] = name
        self._encode = json.JSONEncoder(separators=(",", ":")).encode
        self._caveats: dict[str, list[str]] = {"scratch": []}
        # A forked child must not flush what its parent has buffered, so the buffer is ours.
        self._file = open(path, "wb", buffering=0)
        self._process = os.getpid()
        self._width = len(self._header()) + self._ROOM
        self._pending = [self._header().ljust(self._width), '"events":[\n']

    @property
    def is_open(self) -> bool:
        return not self._file.closed and self._process == os.getpid()

    def write(self, **event: object) -> None:
        fields = {key: value for key, value in event.items() if value is not None}
        self._pending.append(self._encode(fields) + ",\n")
        if len(self._pending) >= 64:
            self.flush()

    def write_uses(self, requests: list[int]) -> None:
        ending = "},\n"
        for request in requests:
            self._pending.append(f'{{"op":"use","id":{request}{ending}')
            ending = ',"together":true},\n'
        if len(self._pending) >= 64:
            self.flush()

    def caveat(self, key: str, example: str | None = None) -> None:
        is_new = key not in self._caveats
        examples = self._caveats.setdefault(key, [])
        if example is not None and len(examples) < 5:
            example = re.sub(r"[^\w :.()]", "?", example, flags=re.ASCII)[:48]
            if example not in examples:
                examples.append(example)
                is_new = True
        if not is_new or not self.is_open:
            return
        self.flush()
        try:
            self._file.seek(0)
            self._file.write(self._header().ljust(self._width).encode())
            self._file.seek(0, os.SEEK_END)
        except (OSError, ValueError):
            # A pipe cannot be rewritten.
            _LOG.warning("vkpool: %s", _CAVEATS[key][1].format(", ".join(examples)))

    def flush(self) -> None:
        data = "".join(self._pending).encode()
        self._pending.clear()
        try:
            while data and self.is_open:
                data = data[self._file.write(data):]
        except OSError as error:
            _LOG.warning("vkpool: recording stops: cannot write %r: %s", self._file.name,
                         error.strerror)
            self.close(whole=False)

    def close(self, whole: bool) -> None:
        if whole:
            self._pending.append('{"op":"end"}\n]}\n')
        self.flush()
        with contextlib.suppress(OSError):
            self._file.close()

    def _header(self) -> str:
        caveats = [{"kind": _CAVEATS[key][0], "text": _CAVEATS[key][1].format(", ".join(examples))}
                   for key, examples in self._caveats.items()]
        meta = json.dumps({**self._meta, "caveats": caveats})
        return f'{{"format":"vkpool-trace","version":1,"recording":true,"meta":{meta},'


@dataclass(eq=False)
class _Storage:
    key: int
    request: int
    size: int
    tag: str
    role: str | None
    module: str | None
    # Whether a backward pass that needs it shows that autograd had saved it.
    may_be_saved: bool
    # While these are held, the recorder hears of the storage's end and no other can have its key.
    references: list[Any] = field(default_factory=list)
    # Whether code that the recorder cannot see may use it at any time.
    has_escaped: bool = False
    # Whether autograd was recording the operator that made it.
    is_in_graph: bool = False


class _Ledger:
    """The live storages, and the events that say when each begins, changes its role and ends."""

    def __init__(self, file: _TraceFile) -> None:
        self.live: dict[int, _Storage] = {}
        self.peak_bytes = 0
        self._bytes = 0
        self._file = file
        self._requests = 0
        # A storage may be freed on any thread and in the middle of anything, so it only queues.
        self._freed: collections.OrderedDict[int, object] = collections.OrderedDict()
        self._turns: collections.deque[int] = collections.deque()

    def begin(self, storage: Any, tag: str, role: str | None, module: str | None,
              may_be_saved: bool, **fields: object) -> _Storage:
        self._requests += 1
        key = storage._cdata
        new = _Storage(key, self._requests, storage.nbytes(), tag, role, module, may_be_saved)
        self._file.write(op="alloc", id=new.request, tag=tag, role=role, module=module, **fields)
        self._bytes += new.size
        self.peak_bytes = max(self.peak_bytes, self._bytes)
        # A storage that is resized holds both sizes while it is copied.
        if key in self.live:
            self.end(self.live[key])
        new.references.append(StorageWeakRef(storage))
        if _REPORTS_FREES:
            # A callback written in Python could be taken up by torch.compile.
            notify = functools.partial(self._freed.__setitem__, key)
            new.references.append(weakref.ref(storage, notify))
        self.live[key] = new
        return new

    def promote(self, known: _Storage, role: str | None, module: str | None = None) -> None:
        rise = _ROLES.index(role) - _ROLES.index(known.role)
        if rise > 0 or (rise == 0 and module is not None and known.module is None):
            known.role, known.module = role, module or known.module
            # An older vkpool requires the tag.
            self._file.write(op="retag", id=known.request, tag=known.tag, role=role, module=module)

    def use(self, storages: list[_Storage]) -> None:
        """Records that one operator needs all of these."""
        self._file.write_uses([known.request for known in dict.fromkeys(storages)
                               if self.live.get(known.key) is known])

    def end(self, known: _Storage) -> None:
        if known.has_escaped:
            self.use([known])
        del self.live[known.key]
        known.references.clear()
        self._bytes -= known.size
        self._file.write(op="return", id=known.request)

    def freed(self, thorough: bool) -> Iterator[_Storage]:
        if not _REPORTS_FREES:
            self._poll(thorough)
        while self._freed:
            known = self.live.get(self._freed.popitem(last=False)[0])
            if known is not None:
                yield known

    def _poll(self, thorough: bool) -> None:
        keys: Any = self.live
        if not thorough and len(self.live) > 2 * _POLLED:
            self._file.caveat("late")
            if len(self._turns) < _POLLED:
                self._turns.extend(self.live)
            keys = [self._turns.popleft() for _ in range(_POLLED)]
            keys = [*filter(self.live.__contains__, keys),
                    *itertools.islice(reversed(self.live), _POLLED)]
        self._freed.update((key, None) for key in keys if self.live[key].references[0].expired())


class _Graphs:
    """Finds the forward passes whose autograd graph is let go with no backward pass."""

    def __init__(self, ledger: _Ledger) -> None:
        self._ledger = ledger
        # Each activation has the first request and the number of activations of its pass.
        self._waiting: dict[_Storage, tuple[int, int]] = {}

    def add(self, activations: list[_Storage]) -> None:
        graph = [known for known in activations if known.is_in_graph]
        self._waiting.update((known, (graph[0].request, len(graph))) for known in graph)

    def begin_backward(self) -> None:
        self._waiting.clear()

    def let_go(self, storages: list[_Storage]) -> None:
        passes = {known: self._waiting.pop(known) for known in storages if known in self._waiting}
        if len(passes) < 2:
            return
        counts = collections.Counter(passes.values())
        for known, forward in passes.items():
            # A program also drops a few outputs while it keeps their graph.
            if counts[forward] > max(1, forward[1] // 2):
                self._ledger.promote(known, "unused graph")


class _Kernels:
    """Runs an operator as it would run with no recorder.

    PyTorch turns off every dispatch key above Python while a mode runs. The code inside an operator
    may need some of them: without them it ignores autocast, and misreads conjugate views.
    """

    _AUTOCAST = ("AutocastCPU", "AutocastCUDA")

    def __init__(self) -> None:
        self._keys: Any = torch._C.DispatchKey
        self._is_supported = hasattr(TorchDispatchMode, "ignore_compile_internals")
        self._composite = threading.local()

    @staticmethod
    @functools.lru_cache(maxsize=None)
    def _has(func: Any, key: str) -> bool:
        name = func._schema.name + (f".{func._schema.overload_name}".rstrip("."))
        return bool(torch._C._dispatch_has_kernel(name)
                    and torch._C._dispatch_has_kernel_for_dispatch_key(name, key))

    def is_composite(self, func: Any, tensors: object) -> bool:
        """Whether the operator only calls others. Only without autograd does a mode meet one."""
        if not self._is_supported or not self._has(func, "CompositeImplicitAutograd"):
            return False
        own = ("CPU", "CUDA", "MPS", "XPU", "CompositeExplicitAutograd")
        with torch._C.DisableTorchFunction():
            return not any(self._has(func, key) for key in own) and all(
                each.layout is torch.strided and not each.is_nested and not each.is_quantized
                for each in _tensors_in(tensors))

    def run(self, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if not self._is_supported:
            return func(*args, **kwargs)
        restored: tuple[str, ...] = ()
        if func.namespace != "aten" or self._has(func, "CompositeImplicitAutograd"):
            restored = self._AUTOCAST
        elif _operator_name(func) == "aten::_trilinear":
            restored = ("AutocastCPU",)
        with self._excluding(self._excluded(func, restored)):
            return func(*args, **kwargs)

    def run_composite(self, mode: object, func: Any, args: tuple[Any, ...],
                      kwargs: dict[str, Any]) -> Any:
        """Runs a composite operator with `mode` on, which then sees those that it calls."""
        outer = getattr(self._composite, "excluded", None)
        self._composite.excluded = self._excluded(func, (*self._AUTOCAST, "ADInplaceOrView"))
        torch._C._push_on_torch_dispatch_stack(mode)
        try:
            with self._excluding(self._composite.excluded):
                # func.decompose() would prefer a version in Python, which may round otherwise.
                return func._op_dk(self._keys.CompositeImplicitAutograd, *args, **kwargs)
        finally:
            torch._C._pop_torch_dispatch_stack(None)
            self._composite.excluded = outer

    def _excluded(self, func: Any, restored: tuple[str, ...]) -> Any:
        """The keys to keep off. Each of `restored` is as the caller had it, unless it has run."""
        excluded = torch._C._dispatch_tls_local_exclude_set()
        for key in (self._keys.Conjugate, self._keys.Negative, self._keys.ZeroTensor):
            excluded = excluded.remove(key)
        callers: Any = getattr(self._composite, "excluded", None)
        if restored and callers is None:
            with torch._C._RestorePythonTLSSnapshot():
                callers = torch._C._dispatch_tls_local_exclude_set()
        for name in restored:
            if not callers.has(getattr(self._keys, name)) and not self._has(func, name):
                excluded = excluded.remove(getattr(self._keys, name))
        return excluded

    @staticmethod
    def _excluding(keys: object) -> Any:
        return torch._C._ForceDispatchKeyGuard(torch._C._dispatch_tls_local_include_set(), keys)


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    """A context in which each new storage is a request, tagged with the operator that made it.

    `device` keeps to one device ("cuda:0") or kind of device ("cuda"). A tensor that is older than
    the recording is added when it is first seen. An exception leaves the trace cut short.
    So does a write that fails, which is logged while the program runs on. `uses=False` leaves out
    which tensors each operator needs. The trace is then smaller, but `what-if` can say less.
    """

    supports_higher_order_operators = True

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Lets torch.compile compile as it would with no recorder."""
        return True

    def __init__(self, path: str | os.PathLike[str], name: str | None = None,
                 device: str | None = None, uses: bool = True) -> None:
        super().__init__()
        self._records_uses = uses
        self._device = None if device is None else torch.device(device)
        self._file = _TraceFile(path, name)
        self._ledger = _Ledger(self._file)
        self._graphs = _Graphs(self._ledger)
        self._kernels = _Kernels()
        self._watches = contextlib.ExitStack()
        # Autograd runs a backward pass on threads of its own.
        self._lock = threading.RLock()
        self._names: dict[int, tuple[weakref.ref[Any], str]] = {}
        self._models: list[weakref.ref[Any]] = []
        self._stepping: weakref.ref[Any] | None = None
        self._state_entries: list[int] = []
        self._in_backward = False
        self._made_in_forward: set[_Storage] = set()
        self._thread_hook: Any = None
        self._saw_thread = False
        self.mark("load")

    @property
    def peak_live_bytes(self) -> int:
        """The most bytes that have been live at once."""
        return self._ledger.peak_bytes

    def mark(self, name: str) -> None:
        """Starts a phase: a step, a batch or a token."""
        self._aside(self._mark, name)

    def add(self, tensors: object, tag: str) -> None:
        """Records tensors that already exist: one, or lists and dictionaries of them."""
        self._aside(self._add, self._note_all, tensors, tag)

    def add_module(self, module: Any, tag: str = "weights") -> None:
        """Records a module's parameters, gradients and buffers, and names its submodules."""
        self._aside(self._add, self._note_module, module, tag)

    def add_optimizer(self, optimizer: Any, tag: str = "optimizer state") -> None:
        """Records the state that an optimizer already has."""
        self._aside(self._add, self._note_optimizer, optimizer, tag)

    def __enter__(self) -> Recorder:
        super().__enter__()
        self._saw_thread = threading.active_count() > 1
        self._thread_hook = getattr(threading, "_profile_hook", None)
        threading.setprofile(self._on_new_thread)
        for name in _READERS if self._records_uses else ():
            self._watch(name)
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 traceback: TracebackType | None) -> None:
        super().__exit__(kind, error, traceback)
        self._watches.close()
        if getattr(threading, "_profile_hook", None) == self._on_new_thread:
            threading.setprofile(self._thread_hook)
        whole = error is None or (isinstance(error, SystemExit) and not error.code)
        self._aside(self._finish, whole)
        if self._file.is_open:
            with self._lock:
                self._file.close(whole)
                self._ledger.live.clear()

    def __torch_dispatch__(self, func: Any, types: Any, args: tuple[Any, ...] = (),
                           kwargs: dict[str, Any] | None = None) -> Any:
        # Most of what reaches a mode under fake tensors is this question.
        if func is _DEVICE_OF and type(args[0]) is FakeTensor \
                and not args[0].fake_mode.in_kernel_invocation:
            return args[0].fake_device
        kwargs = kwargs or {}
        operator = _operator_name(func)
        if operator.startswith("prim::"):
            return func(*args, **kwargs)
        higher_order = operator.startswith("higher_order::")
        subclass = any(map(_dispatches, types))
        # torch.tensor() makes its storage before any operator sees it.
        place = self._aside(self._before, () if "lift_fresh" in operator else (args, kwargs))

        uses = self._records_uses and not _only_reads_shapes(func)
        if higher_order:
            result = func(*args, **kwargs)
        elif subclass and self._is_only_mode():
            # The subclass runs next, and the recorder sees what it does with its inner tensors.
            return NotImplemented
        elif not subclass and self._kernels.is_composite(func, (args, kwargs)) \
                and self._is_only_mode():
            result = self._kernels.run_composite(self, func, args, kwargs)
            uses = False
        else:
            result = self._kernels.run(func, args, kwargs)

        if place is not None:
            self._aside(self._after, place, operator, result,
                        higher_order or subclass or operator in _FUSED, uses)
        return result

    @staticmethod
    def _is_only_mode() -> bool:
        """Whether no mode of the program's is waiting to see the operator as it is."""
        if not hasattr(TorchDispatchMode, "is_infra_mode"):
            return False
        return all(type(torch._C._get_dispatch_stack_at(index)).__name__ == "FakeTensorMode"
                   for index in range(torch._C._len_torch_dispatch_stack()))

    def _watch(self, name: str) -> None:
        method = getattr(torch.Tensor, name)

        @functools.wraps(method)
        def watched(tensor: Any, *args: object, **kwargs: object) -> object:
            self._aside(self._note_read, tensor, _READERS[name])
            return method(tensor, *args, **kwargs)

        if name in vars(torch.Tensor):
            self._watches.callback(setattr, torch.Tensor, name, method)
        else:
            self._watches.callback(delattr, torch.Tensor, name)
        setattr(torch.Tensor, name, getattr(torch, "_disable_dynamo", lambda same: same)(watched))

    def _note_read(self, tensor: Any, escapes: bool) -> None:
        self._return_freed(poll=False)
        with contextlib.suppress(KeyError, RuntimeError):
            for part in _parts_of(tensor):
                known = self._ledger.live.get(_storage_of(part)._cdata)
                if known is not None and not known.has_escaped:
                    known.has_escaped = escapes
                    self._ledger.use([known])

    def _on_new_thread(self, frame: FrameType, event: str, argument: object) -> None:
        self._saw_thread = True
        sys.setprofile(self._thread_hook)
        if self._thread_hook is not None:
            self._thread_hook(frame, event, argument)

    def _aside(self, work: Callable[..., Any], *args: object) -> Any:
        """Does the recorder's own work, where the program neither sees it nor fails with it."""
        if not self._file.is_open:
            return None
        with self._lock, torch._C.DisableTorchFunction():
            try:
                return work(*args)
            except Exception as error:
                _LOG.debug("vkpool: cannot follow the program", exc_info=True)
                self._file.caveat("unreadable", type(error).__name__)
                return None

    def _mark(self, name: str) -> None:
        self._settle()
        self._file.write(op="mark", name=name)
        self._file.flush()

    def _add(self, note: Callable[[Any, str], object], what: object, tag: str) -> None:
        self._return_freed(thorough=True)
        note(what, tag)

    def _finish(self, whole: bool) -> None:
        self._settle()
        live = list(self._ledger.live.values())
        if whole:
            self._graphs.let_go(live)
        for known in live:
            if known.has_escaped:
                self._ledger.use([known])

    def _settle(self) -> None:
        self._return_freed(thorough=True)
        self._leave_forward()
        self._follow_optimizer(None)
        self._models = [model for model in self._models if model() is not None]
        for model in [each() for each in self._models]:
            if model is not None:
                self._note_module(model, _OLDER)
        if self._saw_thread:
            self._file.caveat("threads")
        is_compiled = hasattr(TorchDispatchMode, "ignore_compile_internals") and _has_compiled()
        if is_compiled:
            self._file.caveat("compiled")
        elif not hasattr(TorchDispatchMode, "ignore_compile_internals") \
                and "torch._dynamo" in sys.modules:
            self._file.caveat("not compiled")
        if self._records_uses and is_compiled:
            self._file.caveat("unseen uses")

    def _before(self, inputs: object) -> _Place:
        place = _Place()
        self._return_freed(by_backward=place.backward and self._in_backward)
        self._in_backward = place.backward
        if not place.modules:
            self._leave_forward()
        if place.backward:
            self._graphs.begin_backward()
        for module in reversed(place.modules):
            if self._name_of(module) is None:
                self._note_module(module, _OLDER)
        self._follow_optimizer(place.optimizer)
        place.inputs = self._note_all(inputs, _OLDER, place=place)
        place.builds_graph = bool(place.modules) and not place.backward \
            and torch.is_grad_enabled() and any(each.requires_grad for each in _tensors_in(inputs))
        for known in place.inputs:
            if place.backward and not place.modules and known.may_be_saved:
                self._ledger.promote(known, "saved activations")
        return place

    def _after(self, place: _Place, operator: str, result: object, opaque: bool,
               uses: bool) -> None:
        if opaque:
            self._file.caveat("opaque", operator)
        if operator in _OTHER_FORMULA:
            self._file.caveat("formula", operator)
        self._return_freed(by_backward=place.backward, poll=False)
        is_temporary = place.modules or place.backward or place.optimizer is not None
        made = self._note_all(result, operator, "temporaries" if is_temporary else None, place)
        # What an operator makes from no tensor, as torch.zeros does, is not needed yet.
        if uses and place.inputs:
            self._ledger.use(place.inputs + made)
        for known in made:
            if place.modules and known.role == "temporaries":
                known.is_in_graph = known.is_in_graph or place.builds_graph
                self._made_in_forward.add(known)
        # Autograd keeps a leaf's first gradient by one of these.
        if operator in ("aten::detach", "aten::clone", "aten::new_empty_strided"):
            leaf = getattr(place.node, "variable", None)
            if isinstance(leaf, torch.Tensor) and leaf.grad is None:
                for known in made:
                    self._ledger.promote(known, "gradients", self._owner_of(leaf))

    def _return_freed(self, thorough: bool = False, by_backward: bool = False,
                      poll: bool = True) -> None:
        if poll or _REPORTS_FREES:
            freed = list(self._ledger.freed(thorough))
            self._graphs.let_go(freed)
            for known in freed:
                if by_backward and known.may_be_saved:
                    self._ledger.promote(known, "saved activations")
                self._made_in_forward.discard(known)
                self._ledger.end(known)

    def _leave_forward(self) -> None:
        if not self._made_in_forward:
            return
        activations = [known for known in self._made_in_forward
                       if self._ledger.live.get(known.key) is known]
        activations.sort(key=lambda each: each.request)
        for known in activations:
            self._ledger.promote(known, "activations")
        self._graphs.add(activations)
        self._made_in_forward = set()

    def _follow_optimizer(self, optimizer: Any) -> None:
        """Reads an optimizer as its step starts and ends, and its newest state in between."""
        stepping = self._stepping and self._stepping()
        if optimizer is not stepping:
            self._stepping = None if optimizer is None else weakref.ref(optimizer)
            self._state_entries = []
            for each in (stepping, optimizer):
                if each is not None:
                    self._note_optimizer(each, _OLDER)
        elif optimizer is not None:
            # The optimizer may be gone before the next operator after its step.
            newest = list(itertools.islice(reversed(optimizer.state.items()), 2))
            entries = [len(optimizer.state), *(len(each) for _, each in newest
                                               if isinstance(each, dict))]
            if entries != self._state_entries:
                self._state_entries = entries
                for parameter, state in newest:
                    self._note_state(parameter, state, _OLDER)

    def _note_optimizer(self, optimizer: Any, tag: str) -> None:
        for group in optimizer.param_groups:
            for parameter in group["params"]:
                self._note_parameter(parameter, _OLDER, None)
        for parameter, state in optimizer.state.items():
            self._note_state(parameter, state, tag)

    def _note_state(self, parameter: Any, state: object, tag: str) -> None:
        self._note_as(state, tag, "optimizer state", self._owner_of(parameter))

    def _note_module(self, model: Any, tag: str) -> None:
        root = self._name_of(model)
        if root is None:
            root = type(model).__name__
            if next(model.children(), None) is not None:
                self._models.append(weakref.ref(model))
        # The names in a second model start with its class, or they would be taken for the first's.
        prefix = "" if self._models and self._models[0]() is model else root
        for name, module in model.named_modules(prefix=prefix):
            if self._name_of(module) is None:
                self._name(module, name or root)
            for parameter in module.parameters(recurse=False):
                self._note_parameter(parameter, tag, self._name_of(module))
        for module in model.modules():
            self._note_as(list(module.buffers(recurse=False)), tag, "buffers",
                          self._name_of(module))

    def _name(self, module: Any, name: str) -> None:
        forget = functools.partial(self._names.pop, id(module))
        self._names[id(module)] = (weakref.ref(module, forget), name)

    def _name_of(self, module: Any) -> str | None:
        return self._names.get(id(module), (None, None))[1]

    def _note_parameter(self, parameter: Any, tag: str, module: str | None) -> None:
        self._note_as(parameter, tag, "parameters", module)
        if parameter.is_leaf and parameter.grad is not None:
            self._note_as(parameter.grad, _OLDER, "gradients", self._owner_of(parameter))

    def _owner_of(self, parameter: object) -> str | None:
        return next((known.module for known in self._note_all(parameter, _OLDER)), None)

    def _note_as(self, tensors: object, tag: str, role: str, module: str | None) -> None:
        for known in self._note_all(tensors, tag, role, module=module):
            self._ledger.promote(known, role, module)

    def _note_all(self, tensors: object, tag: str, role: str | None = None,
                  place: _Place | None = None, module: str | None = None) -> list[_Storage]:
        """Finds the tensors' storages. `tag`, `role`, `place` and `module` describe new ones."""
        if place is not None and place.modules:
            module = self._name_of(place.modules[0])
        found = []
        for tensor in _tensors_in(tensors):
            is_parameter = isinstance(tensor, torch.nn.Parameter)
            try:
                for part in filter(self._wanted, _parts_of(tensor)):
                    known = self._note(part, tag, "parameters" if is_parameter else role, place,
                                       module)
                    if known is not None:
                        found.append(known)
                        if is_parameter:
                            self._ledger.promote(known, "parameters", module)
            except (KeyError, RuntimeError):
                self._file.caveat("unreadable", f"{type(tensor).__name__} ({tensor.layout})")
        return found

    def _wanted(self, tensor: Any) -> bool:
        is_fake = isinstance(tensor, FakeTensor)
        device = tensor.fake_device if is_fake else tensor.device
        if device.type == "meta" or (self._device is not None and (
                device.type != self._device.type
                or self._device.index not in (None, device.index))):
            return False
        if is_fake:
            # PyTorch makes fake tensors of its own to work out shapes, and they stand for nothing.
            made_at = getattr(tensor.fake_mode, "_stack_trace", [])[-2:]
            if made_at and all(each.filename.startswith(_TORCH_FOLDER) for each in made_at):
                return False
            self._file.caveat("fake")
        return True

    def _note(self, tensor: Any, tag: str, role: str | None, place: _Place | None,
              module: str | None) -> _Storage | None:
        storage = _storage_of(tensor)
        size = storage.nbytes()
        known = self._ledger.live.get(storage._cdata)
        if not isinstance(size, int):
            raise RuntimeError("the size is symbolic")
        if known is not None and size == known.size:
            return known
        if size == 0:
            if known is not None:
                self._ledger.end(known)
            return None

        if tag == _OLDER:
            if _has_compiled() and role in (None, "gradients"):
                tag = f"compiled code or {_OLDER}"
            if role is None:
                self._file.caveat("older")
                module = None
        if known is not None and known.role is not None:
            role, module = known.role, known.module
        dtype = str(tensor.dtype).split(".")[-1]
        fields: dict[str, object] = {"size": size}
        if dtype in _DTYPES and not tensor.is_nested \
                and tensor.numel() * tensor.element_size() == size:
            fields = {"shape": list(tensor.shape), "dtype": dtype}
        if place is not None and not tag.endswith(_OLDER):
            fields["stack"] = place.stack() or None
        may_be_saved = place is None or not place.backward or bool(place.modules)
        return self._ledger.begin(storage, tag, role, module, may_be_saved, **fields)
