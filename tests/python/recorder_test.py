"""The recorder on a current PyTorch: it sees what it can, says what it cannot, changes nothing."""

import os
import sys
import threading
import unittest
import warnings
import weakref

from recording import MB, RecordingTest, Trace, bytes_of
import support
import torch
import vkpool
from torch import nn
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.nn import functional
from torch.utils._pytree import tree_map_only
from vkpool.torch import Recorder


def small_model():
    return nn.Sequential(nn.Linear(64, 128), nn.Sequential(nn.Tanh(), nn.BatchNorm1d(128)),
                         nn.Linear(128, 8))


def train(model, optimizer, steps=2):
    for _ in range(steps):
        optimizer.zero_grad()
        model(torch.randn(256, 64)).square().mean().backward()
        optimizer.step()


class RoleTest(RecordingTest):
    def test_parameters_gradients_and_state_are_exact(self):
        for options in ({}, {"foreach": True}, {"fused": True}, {"amsgrad": True}):
            with self.subTest(options):
                with Recorder(self.path):
                    model = small_model()
                    optimizer = torch.optim.Adam(model.parameters(), **options)
                    train(model, optimizer)
                self.assert_exact(Trace(self.path), model, optimizer)

    def test_so_are_those_that_are_older_than_the_recording(self):
        model = small_model()
        optimizer = torch.optim.AdamW(model.parameters())
        train(model, optimizer)
        with Recorder(self.path) as recorder:
            recorder.add_module(model)
            recorder.add_optimizer(optimizer)
        self.assert_exact(Trace(self.path), model, optimizer)
        self.assertEqual(Trace(self.path).live_by_role()["buffers"], bytes_of(model.buffers()))

    def test_roles_are_known_though_the_model_is_gone_after_one_step(self):
        def program():
            model = nn.Linear(64, 8, bias=False)
            train(model, torch.optim.Adam(model.parameters()), steps=1)
        sizes = {}
        for each in self.record(program).requests:
            sizes.setdefault(each.get("role"), []).append(each["size"])
        self.assertEqual([sizes["parameters"], sizes["gradients"], sizes["optimizer state"]],
                         [[2048], [2048], [4, 2048, 2048]])

    def test_accumulated_gradients_count_once(self):
        model = small_model()
        with Recorder(self.path):
            for _ in range(3):
                model(torch.randn(4, 64)).sum().backward()
        self.assertEqual(
            sum(each["size"] for each in Trace(self.path).requests
                if each.get("role") == "gradients"), bytes_of(model.parameters()))

    def test_an_activation_has_its_role_module_and_line(self):
        model = small_model()
        with Recorder(self.path):
            line = sys._getframe().f_lineno + 1
            model(torch.randn(4, 64)).sum().backward()
        first, tanh = [next(each for each in Trace(self.path).requests if each["tag"] == tag)
                       for tag in ("aten::addmm", "aten::tanh")]
        self.assertEqual((first["role"], first["module"]), ("temporaries", "0"))
        self.assertEqual((tanh["role"], tanh["module"]), ("saved activations", "1.0"))
        self.assertEqual(tanh["stack"][0], f"{self._testMethodName} (recorder_test.py:{line})")

    def test_the_profile_splits_the_peak(self):
        with Recorder(self.path):
            model = nn.Sequential(nn.Linear(64, 4096, bias=False))
            train(model, torch.optim.Adam(model.parameters()))
        profile = vkpool.profile(self.path)
        roles = support.by_role(profile)
        self.assertEqual((roles["parameters"], roles["optimizer state"]), (MB, 2 * MB + 4))
        self.assertGreaterEqual(roles["saved activations"], 4 * MB)
        self.assertIn("0", [row.module for row in profile.peak_by_module])
        self.assertIn("recorder_test.py", profile.peak_by_line[0].line)


class CompileTest(RecordingTest):
    def test_it_compiles_during_the_recording_and_after_it(self):
        for fullgraph in (False, True):
            torch.compiler.reset()
            graphs, runs = [], []

            def backend(graph, inputs):
                graphs.append(graph)
                return lambda *args: (runs.append(1), graph(*args))[1]

            compiled = torch.compile(lambda x: x.sin() + 1, backend=backend, fullgraph=fullgraph)
            x = torch.ones(8)
            with Recorder(self.path):
                self.assertTrue(torch.equal(compiled(x), x.sin() + 1))
            compiled(x)
            with Recorder(self.path):
                compiled(x)
            self.assertEqual((len(graphs), len(runs)), (1, 3))
            self.assertIn("aten::sin", Trace(self.path).tags)
            self.assertIn("torch.compile", str(vkpool.profile(self.path)))

    def test_cond(self):
        trace = self.record(lambda: torch.cond(
            torch.tensor(True), lambda x: x.sin(), lambda x: x.cos(), (torch.randn(1024),)))
        self.assertIn("higher_order::cond", trace.tags)
        self.assertIn("higher_order::cond", trace.caveats)
        self.assertNotIn("fake", trace.caveats)

    def test_flex_attention(self):
        from torch.nn.attention.flex_attention import flex_attention
        with warnings.catch_warnings(action="ignore"):
            trace = self.record(lambda: flex_attention(*torch.randn(3, 1, 2, 128, 16)))
        self.assertIn("higher_order::flex_attention", trace.tags)
        self.assertIn("flex_attention", trace.caveats)


class InferenceTest(RecordingTest):
    def test_attention_is_the_same_under_inference_mode_and_no_grad(self):
        peaks = []
        for context in (torch.no_grad, torch.inference_mode):
            x = torch.randn(8, 1024, 64)
            with context():
                trace = self.record(lambda: functional.scaled_dot_product_attention(x, x, x))
            peaks.append(trace.peak)
        self.assertEqual(peaks[0], peaks[1])
        self.assertGreater(peaks[0], 64 * MB)

    def test_fused_attention_stays_fused(self):
        trace = self.record(
            lambda: functional.scaled_dot_product_attention(*torch.randn(3, 1, 8, 256, 64)))
        self.assertIn("aten::_scaled_dot_product_flash_attention_for_cpu", trace.tags)

    def test_the_encoder_keeps_its_fast_path(self):
        layer = nn.TransformerEncoderLayer(32, 4, 64, batch_first=True)
        encoder = nn.TransformerEncoder(layer, 2).eval()
        padding = torch.arange(16) >= torch.tensor([[16], [9]])
        for context in (torch.no_grad, torch.inference_mode):
            for mask in (None, padding):
                with context(), warnings.catch_warnings(action="ignore"):
                    trace = self.record(
                        lambda: encoder(torch.randn(2, 16, 32), src_key_padding_mask=mask))
                self.assertIn("aten::_transformer_encoder_layer_fwd", trace.tags)
                self.assertIn("aten::_transformer_encoder_layer_fwd", trace.caveats)

    def test_autocast_still_applies_inside_operators(self):
        @torch.library.custom_op("vkpool_test::square", mutates_args=())
        def square(x: torch.Tensor) -> torch.Tensor:
            return x @ x

        def program():
            x = torch.randn(2, 16, 16)
            with torch.autocast("cpu"):
                return [torch.einsum("bij,bjk->bik", x, x), square(x),
                        functional.scaled_dot_product_attention(x, x, x)]
        for context in (torch.no_grad, torch.inference_mode):
            with context():
                self.record(program)

    def test_conjugate_views_inside_operators_keep_their_meaning(self):
        self.record(lambda: torch.linalg.pinv(torch.randn(4, 3, dtype=torch.complex64)))

    def test_an_operator_that_may_round_otherwise_is_a_caveat(self):
        with Recorder(self.path):
            torch.linalg.svdvals(torch.randn(4, 3))
        self.assertIn("changed_program", [each.kind for each in vkpool.profile(self.path).caveats])


class Wrapper(torch.Tensor):
    """A subclass that does not say what its inner tensors are."""

    def __new__(cls, inner):
        return torch.Tensor._make_wrapper_subclass(cls, (1024, 1024))

    def __init__(self, inner):
        self.inner = inner

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return cls(func(*tree_map_only(cls, lambda each: each.inner, args), **kwargs or {}))


class TensorKindTest(RecordingTest):
    def test_a_lazy_module(self):
        model = nn.Sequential(nn.LazyLinear(8), nn.LazyBatchNorm1d())
        with Recorder(self.path) as recorder:
            recorder.add_module(model)
            model(torch.randn(4, 16))
        trace = Trace(self.path)
        self.assertEqual(trace.live_by_role()["parameters"], bytes_of(model.parameters()))
        self.assertNotIn("could not measure", trace.caveats)

    def test_a_dtensor_counts_as_its_shard(self):
        from torch.distributed.tensor import DTensor, Shard, init_device_mesh
        from torch.testing._internal.distributed.fake_pg import FakeStore
        torch.distributed.init_process_group("fake", rank=0, world_size=8, store=FakeStore())
        self.addCleanup(torch.distributed.destroy_process_group)
        whole = DTensor.from_local(torch.ones(512, 4096), init_device_mesh("cpu", (8,)), [Shard(0)])
        with Recorder(self.path):
            self.assertEqual((whole * 2).nbytes, 64 * MB)
        self.assertEqual([each["size"] for each in Trace(self.path).requests], [8 * MB, 8 * MB])

    def test_a_jagged_tensor_counts_as_its_values_and_offsets(self):
        jagged = torch.nested.nested_tensor([torch.ones(3, 64), torch.ones(5, 64)],
                                            layout=torch.jagged)
        trace = self.record(lambda: jagged.sin().values())
        self.assertEqual([each["size"] for each in trace.requests], [2048, 24, 2048])

    def test_any_wrapper_counts_as_what_it_holds(self):
        wrapper = Wrapper(torch.ones(10))
        self.assertEqual(self.record(lambda: wrapper.sin().inner).peak, 80)

    def test_a_subclass_sees_no_call_of_the_recorder(self):
        calls = []

        class Watched(torch.Tensor):
            @classmethod
            def __torch_function__(cls, func, types, args=(), kwargs=None):
                calls.append(func)
                return super().__torch_function__(func, types, args, kwargs)
        watched = torch.ones(4).as_subclass(Watched)
        with Recorder(self.path):
            watched.sin()
        self.assertEqual(calls, [torch.Tensor.sin])

    def test_a_sparse_tensor_counts_as_its_indices_and_values(self):
        sparse = torch.eye(100).to_sparse()
        with Recorder(self.path) as recorder:
            recorder.add(sparse, "sparse")
        self.assertEqual(Trace(self.path).peak, 100 * (2 * 8 + 4))

    def test_what_cannot_be_measured_is_a_caveat(self):
        with Recorder(self.path):
            torch.ones(4).to_mkldnn()
        self.assertIn("mkldnn", Trace(self.path).caveats)

    def test_fake_tensors_count_at_their_size_whichever_mode_is_outside(self):
        for order in (1, -1):
            outer, inner = [FakeTensorMode(), Recorder(self.path)][::order]
            with outer, inner:
                torch.ones(2**20, 2**10).sin()
            trace = Trace(self.path)
            self.assertEqual(trace.peak, 8192 * MB)
            self.assertIn("fake", trace.caveats)


class ProgramTest(RecordingTest):
    def test_function_transforms_and_checkpoints(self):
        from torch.utils.checkpoint import checkpoint

        def program():
            x = torch.randn(4, 8, requires_grad=True)
            checkpoint(lambda y: y.sin().cos(), x, use_reentrant=False).sum().backward()
            return x.grad, torch.vmap(torch.func.grad(lambda y: y.sin().sum()))(x.detach())
        self.record(program)

    def test_another_mode_sees_the_same_operators(self):
        from torch.utils.flop_counter import FlopCounterMode
        x = torch.ones(8, 8)
        with torch.inference_mode(), FlopCounterMode(display=False) as counter, Recorder(self.path):
            x @ x
        self.assertEqual(counter.get_total_flops(), 2 * 8**3)

    def test_no_tensor_lives_longer(self):
        class Deleting(nn.Module):
            def forward(self, x):
                temporary = x.sin()
                x = temporary.cos()
                storage = weakref.ref(temporary.untyped_storage())
                del temporary
                return storage()
        with Recorder(self.path):
            self.assertIsNone(Deleting()(torch.ones(4)))

    def test_another_thread_is_a_caveat_and_may_free_tensors(self):
        with Recorder(self.path):
            held = [torch.ones(4)]
            thread = threading.Thread(target=lambda: (held.clear(), torch.ones(8)))
            thread.start()
            thread.join()
        trace = Trace(self.path)
        self.assertEqual((len(trace.requests), trace.live), (1, []))
        self.assertIn("threads", trace.caveats)
        self.assertIsNone(threading.getprofile())

    def test_a_forked_child_writes_nothing(self):
        with Recorder(self.path) as recorder, warnings.catch_warnings(action="ignore"):
            torch.ones(4)
            if os.fork() == 0:
                torch.ones(8)
                recorder.mark("child")
                os._exit(0)
            os.wait()
        self.assertEqual(len(Trace(self.path).requests), 1)

    def test_a_trace_that_is_cut_short_has_its_caveats(self):
        old = torch.ones(4)
        with self.assertRaises(KeyError), Recorder(self.path):
            old.sin()
            raise KeyError
        self.assertRegex(str(vkpool.profile(self.path).caveats), "scratch.*before the recording")

    def test_the_header_has_room_for_every_caveat(self):
        import vkpool_torch
        with Recorder(self.path) as recorder:
            for key in vkpool_torch._CAVEATS:
                for number in range(10):
                    recorder._file.caveat(key, f"{number}" + "\\" * 100)
        self.assertEqual(Trace(self.path).requests, [])

    def test_the_work_for_an_operator_does_not_grow_with_the_live_tensors(self):
        def lines_run(live):
            lines = []

            def count(frame, event, argument):
                lines.append(event)
                return count
            with Recorder(self.path) as recorder:
                held = [torch.ones(1) for _ in range(live)]
                recorder.mark("flushed")
                sys.settrace(count)
                held[0].sin()
                sys.settrace(None)
            return len(lines)
        lines_run(1)
        self.assertEqual(lines_run(10), lines_run(3000))


if __name__ == "__main__":
    unittest.main()
