"""Records small PyTorch runs with tools/python/vkpool_torch.py."""

import json
import os
import pathlib
import resource
import shutil
import subprocess
import sys
import tempfile
import unittest

try:
    import torch
except ImportError:
    print("SKIPPED: needs python3-torch")
    sys.exit()

sys.path.insert(0, str(pathlib.Path(__file__).parents[2] / "tools" / "python"))
import vkpool_torch  # noqa: E402


class RecorderTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = pathlib.Path(folder.name) / "trace.json"

    def profile(self):
        return json.loads(subprocess.check_output(
            [os.environ["VKPOOL"], "profile", self.path, "--format", "json"]))

    def test_storages_are_requests_and_views_are_not(self):
        old = torch.ones(5, dtype=torch.int64)
        with vkpool_torch.Recorder(self.path):
            first = torch.ones(2, 3)
            first.view(6).add_(1)
            del first
            second = old + 1
            second.resize_(10)
        recorded = json.loads(self.path.read_text())["events"][1:-1]
        # PyTorch 1 does not say which operators are views, so there a view is a use too.
        self.assertEqual(
            [(event["id"], "together" in event) for event in recorded if event["op"] == "use"][-4:],
            [(1, False), (2, False), (3, True), (4, False)])
        events = [{key: event[key] for key in event if key not in ("op", "name", "stack")}
                  for event in recorded if event["op"] != "use"]
        self.assertEqual(events, [
            {"id": 1, "shape": [2, 3], "dtype": "float32", "tag": "aten::ones"},
            {"id": 1},
            {"id": 2, "shape": [5], "dtype": "int64", "tag": "before recording"},
            {"id": 3, "shape": [5], "dtype": "int64", "tag": "aten::add"},
            {"id": 4, "shape": [10], "dtype": "int64", "tag": "aten::resize_"},
            {"id": 3}])

    def train(self, keep_outputs):
        model = torch.nn.Linear(64, 32)
        optimizer = torch.optim.Adam(model.parameters())
        history = []
        with vkpool_torch.Recorder(self.path) as recorder:
            recorder.add_module(model)
            for step in range(10):
                recorder.mark(f"step {step}")
                optimizer.zero_grad(set_to_none=True)
                output = model(torch.randn(8, 64))
                output.sum().backward()
                optimizer.step()
                if keep_outputs:
                    history.append(output.detach().tanh())
        return self.profile()

    def test_training_shows_its_weights_and_a_planted_leak(self):
        clean = self.train(keep_outputs=False)
        self.assertIn({"tag": "weights", "bytes": 65 * 32 * 4, "count": 2}, clean["peak_by_tag"])
        self.assertIs(clean["verdict"]["leak"], False)
        leak = self.train(keep_outputs=True)["live_at_end"]["by_fate"]["leak"]
        self.assertEqual(leak["by_tag"], [{"tag": "aten::tanh", "bytes": 10240, "count": 10}])

    def test_the_file_works_alone_and_gives_roles(self):
        shutil.copy(vkpool_torch.__file__, self.path.parent)
        subprocess.check_call([sys.executable, "-B", "-c", """if True:
            import torch, vkpool_torch
            with vkpool_torch.Recorder("trace.json"):
                model = torch.nn.Linear(512, 512, bias=False)
                optimizer = torch.optim.Adam(model.parameters())
                model(torch.ones(1, 512)).sum().backward()
                optimizer.step()"""], cwd=self.path.parent)
        roles = {row["role"]: row["bytes"] for row in self.profile()["peak_by_role"]}
        self.assertEqual([roles["parameters"], roles["gradients"], roles["optimizer state"]],
                         [2**20, 2**20, 2**21 + 4])

    def test_every_one_of_many_tensors_is_returned(self):
        with vkpool_torch.Recorder(self.path) as recorder:
            held = list(map(torch.clone, torch.ones(2100)))
            del held[::2]
            torch.ones(1)
            recorder.mark("step")
        self.assertEqual(self.profile()["live_at_end"]["count"], len(held))

    def test_an_exception_leaves_the_trace_cut_short(self):
        with self.assertRaises(KeyError), vkpool_torch.Recorder(self.path, device="cpu"):
            torch.ones(4)
            raise KeyError
        self.assertEqual((self.profile()["requests"], self.profile()["cut_short"]), (1, True))

    def test_a_failed_write_stops_the_recording_and_not_the_program(self):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        total = torch.zeros(1)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
        try:
            with self.assertLogs("vkpool_torch") as logs, vkpool_torch.Recorder(self.path) as rec:
                for _ in range(200):
                    rec.mark("step")
                    total += torch.ones(1)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        self.assertEqual((total.item(), len(logs.output)), (200, 1))
        self.assertIs(self.profile()["cut_short"], True)


if __name__ == "__main__":
    unittest.main()
