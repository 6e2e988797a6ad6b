"""Runs one try of `fit` under fake tensors, and leaves the program's objects as they were."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch._subclasses import fake_tensor
from torch._subclasses.fake_tensor import FakeTensor
from torch.utils._pytree import tree_map
from vkpool_torch import Recorder, _operator_name, _tensors_in

from ._program import Error

_NO_CUDA = ("run uses CUDA, which this PyTorch cannot, even for fake tensors. Leave out cuda() and "
            'device="cuda": tensors on the CPU have the same sizes.')
_AUTOCAST = ('torch.autocast("cuda") did nothing, because no tensor was on a GPU, so the answer is '
             'for full precision. Use torch.autocast("cpu", dtype=torch.bfloat16) in run.')
_UNFUSED = ("scaled_dot_product_attention took its unfused path, which keeps every attention "
            "matrix. If your GPU fuses it, a far larger n may fit. On the CPU, dropout is the "
            "usual cause, so set the attention's dropout to 0 in run.")


class Originals:
    """The modules, optimizers, schedulers and gradients that exist now, without copies of tensors.

    They are found beforehand, because zero_grad() and eval() change them without any operator.
    """

    def __init__(self) -> None:
        self._leaves: list[tuple[Any, Any, bool, Any]] = []
        self._containers: dict[int, tuple[Any, Any]] = {}
        # The base class of schedulers had another name before PyTorch 2.0.
        scheduler = getattr(torch.optim.lr_scheduler, "LRScheduler", ())
        for each in gc.get_objects():
            if issubclass(type(each), (torch.nn.Module, torch.optim.Optimizer, scheduler)):
                self._keep(vars(each))
            elif _is_real(each) and each.is_leaf:
                # A tensor that is left over from vmap refuses every operator.
                with contextlib.suppress(RuntimeError):
                    self._leaves.append((each, each.detach(), each.requires_grad, each.grad))

    def _keep(self, value: Any) -> None:
        if isinstance(value, (dict, list, set)) and id(value) not in self._containers:
            content = _content(value)
            self._containers[id(value)] = (value, content)
            for each in content:
                self._keep(each)

    def restore(self) -> None:
        for container, content in self._containers.values():
            if list(map(id, _content(container))) == list(map(id, content)):
                continue
            container.clear()
            if isinstance(container, dict):
                for key, value in zip(content[::2], content[1::2]):
                    container[key] = value
            elif isinstance(container, list):
                container.extend(content)
            else:
                container.update(content)
        for tensor, data, requires_grad, gradient in self._leaves:
            # Assigning to `data` is no operator either.
            if _address(tensor) != _address(data):
                tensor.data = data
            # `total += loss` gives a real tensor a place in the fake graph.
            if not tensor.is_leaf and not tensor._is_view():
                tensor.detach_()
            if tensor.is_leaf and tensor.requires_grad != requires_grad:
                tensor.requires_grad = requires_grad
            if tensor.is_leaf and tensor.grad is not gradient:
                tensor.grad = gradient


def _content(container: Any) -> list[Any]:
    if isinstance(container, dict):
        return [each for pair in container.items() for each in pair]
    return list(container)


def _address(tensor: Any) -> int | None:
    # Some tensors, such as sparse ones, have no storage.
    with contextlib.suppress(RuntimeError):
        return int(tensor.untyped_storage()._cdata)
    return None


def _is_real(value: object) -> bool:
    return type(value) in (torch.Tensor, torch.nn.Parameter)


class _TryRecorder(Recorder):
    """Gives operators a fake in place of each real tensor, and notes what a GPU would not do.

    The fake mode alone would really run add_() or mul_() on a real tensor.
    """

    def __init__(self, path: str, device: str | None, mode: Any) -> None:
        self.used_gpu = False
        self.unfused_attention = False
        self._mode = mode
        self._fakes = torch.utils.weak.WeakIdKeyDictionary()
        super().__init__(path, device=device, uses=False)

    def __torch_dispatch__(self, func: Any, types: Any, args: tuple[Any, ...] = (),
                           kwargs: dict[str, Any] | None = None) -> Any:
        operator = _operator_name(func)
        if operator.startswith("prim::") or "lift_fresh" in operator:
            return super().__torch_dispatch__(func, types, args, kwargs)
        # A backward pass through such a tensor would end the process.
        if getattr((kwargs or {}).get("device"), "type", None) == "cuda" \
                and not torch.backends.cuda.is_built():
            raise Error(_NO_CUDA)
        # Only the unfused attention calls this.
        self.unfused_attention |= operator == "aten::_safe_softmax"
        if any(map(_is_real, _tensors_in((args, kwargs)))):
            args, kwargs = tree_map(self._fake_of, (args, kwargs))
        return super().__torch_dispatch__(func, types, args, kwargs)

    def _fake_of(self, value: Any) -> Any:
        if not _is_real(value):
            return value
        if value not in self._fakes:
            # A copy of a scalar keeps its value, which an optimizer reads from its step counter.
            scalar = self._mode.may_turn_const(value)
            with torch._C._DisableTorchDispatch():
                source = value.detach().clone() if scalar else value.detach()
            self._fakes[value] = self._mode.fake_tensor_converter.from_real_tensor(
                self._mode, source, make_constant=scalar)
        return self._fakes[value]

    def _note(self, tensor: Any, *args: Any, **kwargs: Any) -> Any:
        # A real tensor and its fake count once.
        return super()._note(self._fake_of(tensor), *args, **kwargs)

    def _wanted(self, tensor: Any) -> bool:
        device = tensor.fake_device if isinstance(tensor, FakeTensor) else tensor.device
        self.used_gpu |= device.type == "cuda"
        return super()._wanted(tensor)


def _converting_in_place() -> contextlib.AbstractContextManager[object]:
    """Lets Module.to() convert fake parameters, which PyTorch tries to swap and cannot.

    Each stays the same object, as a real one does, so tied weights and optimizers still hold it.
    """
    swap_real: Any = getattr(torch.utils, "swap_tensors", None)

    def swap(old: Any, new: Any) -> None:
        if isinstance(old, FakeTensor) and isinstance(new, FakeTensor):
            old.data = new
            old.fake_device, old.constant = new.fake_device, None
        else:
            swap_real(old, new)

    return mock.patch.object(torch.utils, "swap_tensors", swap, create=True)


@contextlib.contextmanager
def _watching_autocast() -> Iterator[set[str]]:
    """Gives the devices that autocast is asked for. Without a GPU, it forgets that it was."""
    asked: set[str] = set()
    initialize, enter = torch.autocast.__init__, torch.autocast.__enter__

    def on_initialize(self: Any, device_type: str, dtype: object = None, enabled: bool = True,
                      *args: object, **kwargs: object) -> None:
        initialize(self, device_type, dtype, enabled, *args, **kwargs)
        self._vkpool_asked = enabled

    def on_enter(self: Any) -> Any:
        # A decorator was made before the try, and may have been enabled.
        if getattr(self, "_vkpool_asked", True):
            asked.add(self.device)
        return enter(self)

    with mock.patch.multiple(torch.autocast, __init__=on_initialize, __enter__=on_enter):
        yield asked


def record(run: Callable[[int], object], n: int, path: str, device: str | None,
           originals: Originals) -> tuple[int, list[str]]:
    """Writes the trace of `run(n)`. Returns its live peak, and the reasons to doubt it."""
    if torch.__version__ < "2.1":
        raise Error(f"fit needs PyTorch 2.1 or later, and this is {torch.__version__}.")
    mode = fake_tensor.FakeTensorMode(allow_non_fake_inputs=True)
    recorder = _TryRecorder(path, device, mode)
    try:
        with _converting_in_place(), _watching_autocast() as autocasts, mode, recorder:
            run(n)
    except (fake_tensor.DataDependentOutputException,
            fake_tensor.DynamicOutputShapeException) as error:
        raise Error(f"run({n}) needs the values in a tensor, for {error.func}, and fake tensors "
                    "have none. Leave out calls such as item() and nonzero().") from error
    except (AssertionError, RuntimeError) as error:
        if any(each in str(error) for each in ("not compiled with CUDA", "support for cuda")):
            raise Error(_NO_CUDA) from error
        raise
    finally:
        originals.restore()
    doubts = {_AUTOCAST: "cuda" in autocasts and not recorder.used_gpu,
              _UNFUSED: recorder.unfused_attention}
    return recorder.peak_live_bytes, [text for text, holds in doubts.items() if holds]
