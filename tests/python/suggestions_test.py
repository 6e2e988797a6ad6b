"""Carries out what `vkpool profile` suggests for a wasteful program, and measures what that saves.

The measure is PyTorch's own profiler, which sees its allocator and knows nothing of vkpool.
"""

import inspect
import json
import unittest

import support
import torch
import vkpool
from vkpool.torch import Recorder

MB = 2**20


def train(fixes, mark=lambda name: None):
    """Trains a classifier, and sums one gradient into a report after each step."""
    torch.manual_seed(0)
    body = torch.nn.Sequential(
        torch.nn.Linear(256, 1024), torch.nn.GELU(), torch.nn.Linear(1024, 1024), torch.nn.GELU(),
        torch.nn.Linear(1024, 256))
    head = torch.nn.Linear(256, 4096)
    parameters = [*body.parameters(), *head.parameters()]
    optimizer = torch.optim.SGD(parameters, lr=0.01)
    losses = []
    for step in range(4):
        mark(f"step {step}")
        if "make late" not in fixes:
            report = torch.zeros(1024, 1024)  # REPORT
        images = torch.randn(512, 4096)  # IMAGES
        batch = images.view(512, 256, 16).mean(2)
        if "free images" in fixes:
            del images
        logits = head(body(batch))  # LOGITS
        loss = torch.nn.functional.cross_entropy(logits, torch.arange(512))
        if "free logits" in fixes:
            del logits
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if "make late" in fixes:
            report = torch.zeros(1024, 1024)
        report.add_(body[2].weight.grad)
        losses.append(loss.item() + report[0, 0].item())
        del report
    return losses


def simulate(fixes, mark=lambda name: None):
    """Each step makes a new state from the old one, and only then lets the old one go."""
    state = [torch.ones(512, 512) for _ in range(8)]
    for step in range(4):
        mark(f"step {step}")
        if "in place" in fixes:
            for each in state:
                each.cos_()
        else:
            state = [each.cos() for each in state]  # STATE
    return state[0][0, 0].item()


def evaluate(fixes, mark=lambda name: None):
    """Forgets torch.no_grad(), so each batch's graph is kept until the next one's is made."""
    torch.manual_seed(0)
    model = torch.nn.Sequential(*(layer for _ in range(6)
                                  for layer in (torch.nn.Linear(256, 256), torch.nn.GELU())))
    total = 0.0
    for step in range(4):
        mark(f"step {step}")
        with torch.set_grad_enabled("no grad" not in fixes):
            output = model(torch.ones(2048, 256))
        total += output.sum().item()
        if "no grad" in fixes:
            del output
    return total


def hand_to_numpy(fixes, mark=lambda name: None):
    for step in range(4):
        mark(f"step {step}")
        array = torch.ones(1024, 1024).cos().numpy()
        listed = torch.ones(1024, 1024).sin()
        torch.ones(4096, 1024).sum()
        array.sum(), listed[0].tolist()
        del array, listed


def line_of(word):
    lines, _ = inspect.getsourcelines(inspect.getmodule(line_of))
    number = next(index for index, line in enumerate(lines, 1) if line.endswith(f"# {word}\n"))
    return f"suggestions_test.py:{number}"


class SuggestionTest(support.FolderTest):
    def measure(self, program, fixes):
        """Returns the program's result, and the most that PyTorch's allocator held for it."""
        with torch.profiler.profile(profile_memory=True) as profiler:
            result = program(fixes)
        path = self.folder / "profile.json"
        profiler.export_chrome_trace(str(path))
        events = [each for each in json.loads(path.read_text())["traceEvents"]
                  if each["name"] == "[memory]"]
        held = peak = 0
        for event in sorted(events, key=lambda each: each["ts"]):
            held += event["args"]["Bytes"]
            peak = max(peak, held)
        return result, peak

    def suggestions_for(self, program):
        with Recorder(self.path) as recorder:
            program((), recorder.mark)
        return vkpool.profile(self.path).suggestions

    def check(self, program, fix, kind, word):
        found = [each for each in self.suggestions_for(program)
                 if each.kind == kind and (line_of(word) if word.isupper() else word) in each.value]
        self.assertEqual(len(found), 1)
        result, before = self.measure(program, ())
        fixed_result, after = self.measure(program, (fix,))
        self.assertEqual(fixed_result, result)
        print(f"{fix}: said {found[0].saving_bytes:,}, saved {before - after:,}")
        self.assertGreater(before - after, MB)
        self.assertAlmostEqual(found[0].saving_bytes / (before - after), 1, delta=0.05)

    def test_an_input_that_is_held_after_its_last_use(self):
        self.check(train, "free images", "held_after_use", "IMAGES")

    def test_an_output_that_is_held_through_the_backward_pass(self):
        self.check(train, "free logits", "held_after_use", "LOGITS")

    def test_a_tensor_that_is_made_long_before_its_first_use(self):
        self.check(train, "make late", "made_early", "REPORT")

    def test_old_and_new_copies(self):
        self.check(simulate, "in place", "old_and_new", "STATE")

    def test_a_graph_that_no_backward_pass_needs(self):
        self.check(evaluate, "no grad", "held_after_use", "role:unused graph")
        self.assertNotIn("unused graph", str([each.value for each in self.suggestions_for(train)]))

    def test_what_is_read_without_an_operator_is_not_idle(self):
        methods = dict(vars(torch.Tensor))
        self.assertEqual(self.suggestions_for(hand_to_numpy), [])
        self.assertEqual(dict(vars(torch.Tensor)), methods)

    def test_the_weights_are_never_called_waste(self):
        for suggestion in self.suggestions_for(train):
            shown = vkpool.what_if(self.path, **{suggestion.option[2:]: suggestion.value})
            self.assertEqual(shown.saving_bytes, suggestion.saving_bytes)
            before, after = (
                {row.role: row.bytes for row in side.peak_by_role}["parameters"]
                for side in (shown.before, shown.after))
            self.assertEqual(after, before)


if __name__ == "__main__":
    unittest.main()
