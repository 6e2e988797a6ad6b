"""Reads what the recorder wrote."""

import collections
import json

import support
import torch
from vkpool.torch import Recorder

MB = 2**20


class Trace:
    """`requests` have their last role and module. `live` are those that were never returned."""

    def __init__(self, path):
        document = json.loads(path.read_text())
        self.caveats = " ".join(each["text"] for each in document["meta"]["caveats"])
        requests, live = {}, {}
        total = self.peak = 0
        for event in document["events"]:
            if event["op"] == "alloc":
                if "size" not in event:
                    event["size"] = (torch.Size(event["shape"]).numel()
                                     * getattr(torch, event["dtype"]).itemsize)
                requests[event["id"]] = live[event["id"]] = event
                total += event["size"]
                self.peak = max(self.peak, total)
            elif event["op"] == "retag":
                live[event["id"]].update(event)
            elif event["op"] == "return":
                total -= live.pop(event["id"])["size"]
        self.requests, self.live = list(requests.values()), list(live.values())
        self.tags = {each["tag"] for each in self.requests}

    def live_by_role(self):
        totals = collections.Counter()
        for each in self.live:
            totals[each.get("role")] += each["size"]
        return totals


def bytes_of(tensors):
    return sum(each.nbytes for each in tensors)


class RecordingTest(support.FolderTest):
    def record(self, program):
        """Runs a program with and without the recorder, and requires the same bits of both."""
        torch.manual_seed(0)
        expected = program()
        torch.manual_seed(0)
        with Recorder(self.path):
            got = program()
        torch.testing.assert_close(got, expected, rtol=0, atol=0)
        trace = Trace(self.path)
        self.assertNotIn("could not measure", trace.caveats)
        return trace

    def assert_exact(self, trace, model, optimizer):
        roles = trace.live_by_role()
        state = [each for state in optimizer.state.values() for each in state.values()]
        self.assertEqual(
            [roles["parameters"], roles["gradients"], roles["optimizer state"]],
            [bytes_of(model.parameters()), bytes_of(each.grad for each in model.parameters()),
             bytes_of(state)])
