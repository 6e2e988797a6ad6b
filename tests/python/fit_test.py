"""`vkpool.torch.fit`, against a search that tries every n."""

import copy
import unittest
import warnings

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

    def test_a_model_in_training_is_left_as_it_was(self):
        model = nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8))
        optimizer = torch.optim.AdamW(model.parameters())
        scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 1)
        total = torch.zeros(())

        def train(n):
            optimizer.zero_grad()
            loss = model(torch.randn(n, 8)).square().sum()
            loss.backward()
            optimizer.step()
            scheduler.step()
            return loss

        def run(n):
            total.add_(train(n))
            model[0].bias.data = model[0].bias.data * 2
            model.eval().half().requires_grad_(False)

        def state():
            return [model.state_dict(), optimizer.state_dict()["state"], total.requires_grad,
                    [(each.grad, each.requires_grad) for each in model.parameters()], total,
                    model.training, optimizer.param_groups[0]["lr"], scheduler.last_epoch]
        train(4)
        before = copy.deepcopy(state())
        self.assertEqual(fit(run, "1GB", 2, 4).largest, 4)
        torch.testing.assert_close(state(), before, rtol=0, atol=0)
        train(4)

    def test_a_real_weight_counts_once(self):
        model = nn.Linear(512, 512, bias=False)
        result = fit(lambda n: model(torch.randn(n, 512)), "1GB", 1, 1)
        self.assertEqual(result.tries[0].peak_live_bytes, MB + 4096)

    def test_a_converted_model_stays_tied_and_has_the_peak_of_a_real_run(self):
        for convert in (lambda model: model.to(torch.bfloat16), nn.Module.half, nn.Module.cpu,
                        lambda model: model.to("cpu")):
            def run(n):
                model = nn.Sequential(nn.Linear(64, 64), nn.Linear(64, 64))
                weight = model[1].weight = model[0].weight
                optimizer = torch.optim.Adam(model.parameters())
                convert(model)
                self.assertTrue(model[0].weight is weight and model[1].weight is weight)
                for _ in range(2):
                    model(torch.randn(n, 64, dtype=weight.dtype)).sum().backward()
                    optimizer.step()
                model.float()
            with Recorder(self.path):
                run(64)
            self.assertEqual(fit(run, "1GB", 64, 64).tries[0].peak_live_bytes,
                             Trace(self.path).peak)

    def assert_warns_of(self, run, text):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = fit(run, "1GB", 1, 2)
        self.assertEqual(len(result.warnings), 1 if text else 0)
        for warning in result.warnings:
            self.assertIn(text, warning)
            self.assertEqual(str(result).splitlines()[1], f"Warning: {warning}")
            self.assertEqual(result.left_out[0], warning)
            self.assertIn(warning, [str(each.message) for each in caught])

    def test_an_autocast_that_does_nothing_is_a_warning(self):
        def run(n, device, enabled=True):
            with torch.autocast(device, enabled=enabled):
                nn.Linear(8, 8)(torch.randn(n, 8))
        self.assert_warns_of(lambda n: run(n, "cuda"), 'torch.autocast("cpu"')
        self.assert_warns_of(lambda n: run(n, "cuda", enabled=False), None)
        self.assert_warns_of(lambda n: run(n, "cpu"), None)

    def test_unfused_attention_is_a_warning(self):
        def run(n, dropout):
            x = torch.randn(n, 2, 16, 8)
            nn.functional.scaled_dot_product_attention(x, x, x, dropout_p=dropout)
        self.assert_warns_of(lambda n: run(n, 0.1), "unfused")
        self.assert_warns_of(torch.inference_mode()(lambda n: run(n, 0.1)), "unfused")
        self.assert_warns_of(lambda n: run(n, 0.0), None)

    def test_a_budget_with_a_fraction_is_rounded_down(self):
        self.assertEqual(fit(torch.ones, 0.9 * 24 * 2**30, 1, 1).budget_bytes, 23192823398)

    @unittest.skipIf(torch.backends.cuda.is_built(), "needs a PyTorch without CUDA")
    def test_cuda_on_a_build_without_it_is_explained(self):
        for run in (lambda n: nn.Linear(8, 8).cuda(), lambda n: nn.Linear(8, 8).to("cuda"),
                    lambda n: torch.ones(n, device="cuda"),
                    lambda n: torch.tensor([n], device="cuda")):
            with self.assertRaisesRegex(vkpool.Error, "Leave out cuda"):
                fit(run, "1GB", 1, 8)

    def test_mistakes_are_explained(self):
        with self.assertRaisesRegex(vkpool.Error, "fake tensors have none"):
            fit(lambda n: torch.randn(n).sum().item(), "1GB", 1, 8)
        with self.assertRaisesRegex(vkpool.Error, "not a size"):
            fit(self.fail, "lots", 1, 8)
        with self.assertRaisesRegex(vkpool.Error, "No try made a tensor on cuda"):
            fit(torch.ones, "1GB", 1, 8, device="cuda")
        with self.assertRaisesRegex(ValueError, "no n from 8 to 1"):
            fit(self.fail, "1GB", 8, 1)


if __name__ == "__main__":
    unittest.main()
