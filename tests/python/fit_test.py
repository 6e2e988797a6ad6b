"""`vkpool.torch.fit`, against a search that tries every n."""

import unittest

from recording import MB, Trace
import support
import torch
import vkpool
from torch import nn
from vkpool.torch import Recorder, fit


def training(n, **options):
    model = nn.Sequential(nn.Linear(16, 2048), nn.ReLU(), nn.Linear(2048, 16))
    optimizer = torch.optim.AdamW(model.parameters(), **options)
    for _ in range(2):
        model(torch.randn(n * 128, 16)).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()


def three_tensors(n):
    """Two tensors of under 10 MB share a block of 20 MB, and a larger one gets its own."""
    return [torch.empty(n * MB, dtype=torch.uint8) for _ in range(3)]


class FitTest(support.FolderTest):
    def fitting(self, run, budgets, high, policy="torch-caching"):
        """For each budget, the n that fit when each is run on real tensors."""
        found = {budget: [] for budget in budgets}
        for n in range(1, high + 1):
            with Recorder(self.path):
                run(n)
            for budget in budgets:
                if vkpool.replay(self.path, policy=policy, device="sim", budget=budget).passed:
                    found[budget].append(n)
        return found

    def test_it_agrees_with_trying_every_n_on_real_tensors(self):
        budgets = ["2MB", "24MB", "44MB", 50 * MB, "64MB", "1GB"]
        for policy in ("torch-caching", "torch-caching:expandable_segments=true"):
            for budget, fitting in self.fitting(training, budgets, 16, policy).items():
                self.assertEqual(fit(training, budget, 1, 16, policy=policy).largest,
                                 max(fitting, default=None), (policy, budget))

    def test_it_finds_an_n_that_fits_above_some_that_do_not(self):
        self.assertEqual(self.fitting(three_tensors, ["32MB"], 20)["32MB"], [1, 2, 3, 4, 5, 6, 10])
        self.assertEqual(fit(three_tensors, "32MB", 1, 20).largest, 10)
        self.assertEqual(fit(three_tensors, "32MB", 1, 9).largest, 6)
        self.assertEqual(fit(three_tensors, "32MB", 1, 20, step=2).largest, 5)

    def test_a_try_has_the_live_peak_of_a_real_run(self):
        for options in ({}, {"foreach": True}, {"fused": True}):
            with Recorder(self.path):
                training(2, **options)
            result = fit(lambda n: training(n, **options), "1GB", 2, 2)
            self.assertEqual(result.tries[0].peak_live_bytes, Trace(self.path).peak, options)

    def test_it_takes_no_memory_and_says_what_it_leaves_out(self):
        result = fit(lambda n: torch.ones(n, 2**28), "500GB", 1, 4096)
        self.assertEqual((result.largest, result.budget_bytes), (500, 500 * 2**30))
        self.assertRegex(str(result), "(?s)n = 500 .*CUDA context.*workspaces")

    def test_a_real_model_is_left_as_it_was(self):
        model = nn.Linear(256, 256)
        optimizer = torch.optim.Adam(model.parameters())
        weight, seed = model.weight.clone(), torch.get_rng_state()

        def run(n):
            model(torch.randn(n, 256)).sum().backward()
            optimizer.step()
        self.assertEqual(fit(run, "1GB", 1, 8).largest, 8)
        self.assertEqual((model.weight.grad, len(optimizer.state)), (None, 0))
        self.assertTrue(torch.equal(model.weight, weight))
        self.assertTrue(torch.equal(torch.get_rng_state(), seed))

    def test_mistakes_are_explained(self):
        with self.assertRaisesRegex(vkpool.Error, "fake tensors have none"):
            fit(lambda n: torch.randn(n).sum().item(), "1GB", 1, 8)
        with self.assertRaisesRegex(vkpool.Error, "not a size"):
            fit(self.fail, "lots", 1, 8)
        with self.assertRaisesRegex(ValueError, "no n from 8 to 1"):
            fit(self.fail, "1GB", 8, 1)


if __name__ == "__main__":
    unittest.main()
