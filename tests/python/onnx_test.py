"""Exports models from PyTorch in both of its ways, plans them, and checks each plan."""

import contextlib
import copy
import io
import unittest
import warnings

import check_onnx_plan
import onnx
import support
import torch
import torchvision
import transformers
import vkpool


class Logits(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, tokens):
        return self.model(tokens, use_cache=False)[0]


class Upsampler(torch.nn.Module):
    """It pads and resizes by amounts that follow from the input's shape, as a U-Net does."""

    def __init__(self):
        super().__init__()
        self.down = torch.nn.Conv2d(3, 16, 3, stride=2)
        self.up = torch.nn.Conv2d(19, 3, 3, padding=1)

    def forward(self, image):
        coarse = torch.nn.functional.interpolate(self.down(image).relu(), scale_factor=2.0)
        rows, columns = image.shape[2] - coarse.shape[2], image.shape[3] - coarse.shape[3]
        coarse = torch.nn.functional.pad(coarse, [0, columns, 0, rows])
        return self.up(torch.cat([image, coarse], 1))


class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = torch.nn.LSTM(80, 128, 2, batch_first=True, bidirectional=True)
        self.out = torch.nn.Linear(256, 30)

    def forward(self, frames):
        return self.out(self.lstm(frames)[0]).log_softmax(2)


class ExportTest(support.FolderTest):
    def export(self, model, example, axes, dynamo):
        path = self.folder / "model.onnx"
        dynamic = {"dynamic_shapes": (axes,)} if dynamo else {"dynamic_axes": {"input": axes}}
        with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
            warnings.simplefilter("ignore")
            torch.onnx.export(model.eval(), (example,), path, input_names=["input"], dynamo=dynamo,
                              **dynamic)
        return path

    def check(self, name, model, example, axes, dims, exporters=(True, False)):
        for dynamo in exporters:
            with self.subTest(dynamo=dynamo):
                path = self.export(model, example, axes, dynamo)
                plan = vkpool.plan(path, dim=dims).to_dict()
                graph = onnx.load(path)
                bound = check_onnx_plan.check(graph, plan, dims)
                print(f"{name}, {'torch.export' if dynamo else 'TorchScript'}: "
                      f"{len(plan['buffers'])} buffers in {plan['arena_bytes']:,} bytes, "
                      f"{plan['arena_bytes'] / bound - 1:.3%} over the graph's {bound:,}")
                self.assertLessEqual(plan["arena_bytes"], 1.01 * bound)
                constants = [node.attribute[0].t for node in graph.graph.node
                             if node.op_type == "Constant"]
                self.assertEqual(plan["initializer_bytes"],
                                 sum(onnx.numpy_helper.to_array(each).nbytes
                                     for each in [*graph.graph.initializer, *constants]))

    def test_resnet(self):
        self.check("ResNet-18", torchvision.models.resnet18(), torch.ones(2, 3, 224, 224),
                   {0: "batch"}, {"batch": 4})

    def test_mobilenet(self):
        self.check("MobileNetV3", torchvision.models.mobilenet_v3_small(),
                   torch.ones(2, 3, 224, 224), {0: "batch"}, {"batch": 1})

    def test_llama(self):
        config = transformers.LlamaConfig(
            vocab_size=2000, hidden_size=256, intermediate_size=688, num_hidden_layers=3,
            num_attention_heads=8, num_key_value_heads=2)
        self.check("Llama", Logits(transformers.LlamaForCausalLM(config)),
                   torch.ones(2, 16, dtype=torch.long), {0: "batch", 1: "tokens"},
                   {"batch": 1, "tokens": 200}, exporters=[True])

    def test_bert(self):
        config = transformers.BertConfig(vocab_size=2000, hidden_size=256, num_hidden_layers=3,
                                         num_attention_heads=4, intermediate_size=1024)
        self.check("BERT", Logits(transformers.BertModel(config)),
                   torch.ones(2, 16, dtype=torch.long), {0: "batch", 1: "tokens"},
                   {"batch": 3, "tokens": 128})

    def test_computed_shapes(self):
        self.check("upsampler", Upsampler(), torch.ones(1, 3, 64, 64), {2: "height", 3: "width"},
                   {"height": 301, "width": 200})

    def test_lstm(self):
        self.check("LSTM", Recurrent(), torch.ones(1, 10, 80), {1: "frames"}, {"frames": 300},
                   exporters=[False])

    def test_the_checker_catches_planted_faults(self):
        path = self.export(Upsampler(), torch.ones(1, 3, 64, 64), {0: "batch"}, dynamo=False)
        plan, graph = vkpool.plan(path, dim={"batch": 1}).to_dict(), onnx.load(path)
        check_onnx_plan.check(graph, plan, {"batch": 1})
        for fault, words in [({"offset": plan["buffers"][0]["offset"]}, "overwritten"),
                             ({"bytes": 4}, "its place is"), ({"id": "other"}, "differ in")]:
            broken = copy.deepcopy(plan)
            broken["arena_bytes"] *= 2
            broken["buffers"][1].update(fault)
            with self.assertRaisesRegex(check_onnx_plan.IllegalPlan, words):
                check_onnx_plan.check(graph, broken, {"batch": 1})


if __name__ == "__main__":
    unittest.main()
