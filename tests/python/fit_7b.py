"""Measures how long `fit` takes on a training step of Llama 2 7B. It asserts no time."""

import resource
import sys
import time

import support  # noqa: F401


def main():
    start = time.monotonic()
    import torch
    import transformers
    import vkpool

    # The defaults of LlamaConfig are those of the 7B model.
    config = transformers.LlamaConfig(use_cache=False)
    sizes = []

    def run(batch):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
        sizes.append(model.num_parameters())
        optimizer = torch.optim.AdamW(model.parameters())
        # The optimizer has no state until the first step is over.
        for _ in range(2):
            tokens = torch.randint(config.vocab_size, (batch, 512))
            model(tokens, labels=tokens).loss.backward()
            optimizer.step()
            optimizer.zero_grad()

    result = vkpool.torch.fit(run, "80GB", 1, int(sys.argv[1]) if sys.argv[1:] else 64)
    usage = resource.getrusage(resource.RUSAGE_SELF)
    print(result)
    print(f"{sizes[0]:,} parameters, {len(result.tries)} tries: {time.monotonic() - start:.1f} s "
          f"({usage.ru_utime + usage.ru_stime:.1f} s of CPU) and {usage.ru_maxrss / 1024:,.0f} MB")


if __name__ == "__main__":
    main()
