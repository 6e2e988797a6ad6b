"""Small Hugging Face models give the same bits with and without the recorder."""

import os
import unittest

from recording import RecordingTest, Trace
import torch
import transformers
from vkpool.torch import Recorder

CONFIGS = [
    transformers.LlamaConfig(vocab_size=256, hidden_size=64, intermediate_size=128,
                             num_hidden_layers=2, num_attention_heads=4, num_key_value_heads=2),
    # This one has dropout, and its output layer shares the embedding's weights.
    transformers.GPT2Config(vocab_size=256, n_embd=64, n_layer=2, n_head=4, n_positions=64,
                            bos_token_id=1, eos_token_id=2),
]


def build(config):
    torch.manual_seed(0)
    return transformers.AutoModelForCausalLM.from_config(config)


def train(model, optimizer, forward):
    losses = []
    for _ in range(3):
        optimizer.zero_grad()
        tokens = torch.randint(256, (2, 32))
        loss = forward(tokens, labels=tokens, use_cache=False).loss
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses, model.state_dict()


class ModelTest(RecordingTest):
    def check_training(self, config, prepare):
        def program():
            model = build(config)
            optimizer = torch.optim.Adam(model.parameters())
            return model, optimizer, train(model, optimizer, prepare(model))
        # The recorder comes first, so that any compilation happens under it.
        with Recorder(self.path):
            model, optimizer, got = program()
        torch.testing.assert_close(got, program()[2], rtol=0, atol=0)
        trace = Trace(self.path)
        self.assert_exact(trace, model, optimizer)
        self.assertNotIn("could not measure", trace.caveats)
        return trace

    def test_training(self):
        traces = [self.check_training(config, lambda model: model) for config in CONFIGS]
        self.assertIn(("saved activations", "model.layers.0.mlp"),
                      [(each.get("role"), each.get("module")) for each in traces[0].requests])

    def test_training_with_checkpoints_and_autocast(self):
        def prepare(model):
            model.gradient_checkpointing_enable()
            return torch.autocast("cpu")(model.__call__)
        self.check_training(CONFIGS[0], prepare)

    def test_generation(self):
        for config in CONFIGS:
            model = build(config).eval()
            for context in (torch.no_grad, torch.inference_mode):
                def program():
                    output = model.generate(
                        torch.randint(3, 256, (2, 8)), max_new_tokens=12, do_sample=True,
                        pad_token_id=0, output_logits=True, return_dict_in_generate=True)
                    return output.sequences, output.logits
                with context():
                    self.assertIn("aten::cat", self.record(program).tags)


@unittest.skipUnless("VKPOOL_TEST_INDUCTOR" in os.environ, "scripts/check-pytorch runs it")
class CompiledModelTest(RecordingTest):
    check_training = ModelTest.check_training

    def test_training_under_inductor(self):
        counters = torch._dynamo.utils.counters
        # Threads add to an embedding's gradient in any order.
        self.addCleanup(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        trace = self.check_training(CONFIGS[0], lambda model: torch.compile(model, fullgraph=True))
        self.assertEqual(counters["stats"]["unique_graphs"], 1)
        self.assertNotIn("aten::silu", trace.tags)
        self.assertIn("torch.compile", trace.caveats)


if __name__ == "__main__":
    unittest.main()
