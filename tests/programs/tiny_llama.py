"""Writes a tiny Llama with random weights for llama.cpp. Usage: tiny_llama.py MODEL.gguf"""

import sys

import gguf
import numpy

LAYERS = 4
WIDTH = 256
HIDDEN = 768
HEADS = 4
KV_HEADS = 2
CONTEXT = 8192


def add_vocabulary(writer: gguf.GGUFWriter) -> int:
    """Adds one token for each byte, and returns the number of tokens."""
    tokens = {"<unk>": gguf.TokenType.UNKNOWN}
    tokens |= {name: gguf.TokenType.CONTROL for name in ("<s>", "</s>")}
    tokens |= {f"<0x{byte:02X}>": gguf.TokenType.BYTE for byte in range(256)}
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(tokens))
    writer.add_token_types(list(tokens.values()))
    writer.add_token_scores([0.0] * len(tokens))
    return len(tokens)


def tensor_shapes(tokens: int) -> dict[str, tuple[int, ...]]:
    kv_width = WIDTH // HEADS * KV_HEADS
    layer: dict[str, tuple[int, ...]] = {
        "attn_norm": (WIDTH,),
        "attn_q": (WIDTH, WIDTH),
        "attn_k": (kv_width, WIDTH),
        "attn_v": (kv_width, WIDTH),
        "attn_output": (WIDTH, WIDTH),
        "ffn_norm": (WIDTH,),
        "ffn_gate": (HIDDEN, WIDTH),
        "ffn_up": (HIDDEN, WIDTH),
        "ffn_down": (WIDTH, HIDDEN),
    }
    return {
        "token_embd": (tokens, WIDTH),
        **{f"blk.{n}.{name}": shape for n in range(LAYERS) for name, shape in layer.items()},
        "output_norm": (WIDTH,),
        "output": (tokens, WIDTH),
    }


def write_model(path: str) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(CONTEXT)
    writer.add_block_count(LAYERS)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KV_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    random = numpy.random.default_rng(0)
    for name, shape in tensor_shapes(add_vocabulary(writer)).items():
        # llama.cpp needs the norms in single precision.
        precision = numpy.float32 if len(shape) == 1 else numpy.float16
        writer.add_tensor(f"{name}.weight", random.normal(0, 0.02, shape).astype(precision))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    write_model(sys.argv[1])
