"""Weights and a tokenizer for tutorial 26: small seeded ones, or GPT-2's own from Hugging Face."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from mlirlab import MLIRError

SENTENCE = "A compiler may change everything about a program but its answer."


class Model(NamedTuple):
    weights: dict
    heads: int
    encode: Callable[[str], list[int]]
    decode: Callable[[list[int]], str]


def load(name: str, features: Callable) -> Model:
    """`name` is "seeded", a GPT-2 on Hugging Face, or a folder. `features` is the model without its last matrix."""
    return _seeded(features) if name == "seeded" else _pretrained(name)


def _seeded(features: Callable, layers: int = 2, width: int = 256, heads: int = 4) -> Model:
    """A token is a character. All is random but the last matrix, which is fitted to SENTENCE by least squares."""
    rng = np.random.default_rng(0)
    characters = 128

    def random(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape, np.float32) / shape[0] ** 0.5

    def dense(inputs: int, outputs: int) -> dict:
        return {"w": random(inputs, outputs), "b": random(outputs)}

    def norm() -> dict:
        return {"gain": 1 + random(width), "b": random(width)}

    def block() -> dict:
        return {
            "norm1": norm(),
            "qkv": dense(width, 3 * width),
            "out": dense(width, width),
            "norm2": norm(),
            "up": dense(width, 4 * width),
            "down": dense(4 * width, width),
        }

    def encode(text: str) -> list[int]:
        return list(text.encode("ascii", "replace"))

    weights = {"tokens": random(characters, width), "positions": random(256, width), "norm": norm()}
    weights["blocks"] = [block() for _ in range(layers)]
    ids = np.array(encode(SENTENCE))
    wanted = np.eye(characters)[ids[1:]]
    fitted = np.linalg.pinv(features(weights, ids[:-1], heads).astype(float)) @ wanted
    weights["head"] = np.ascontiguousarray(fitted.T, np.float32)
    return Model(weights, heads, encode, lambda ids: "".join(map(chr, ids)))


def _pretrained(name: str) -> Model:
    if not find_spec("transformers"):
        raise MLIRError("the real weights come through the package transformers", hint="run %pip install transformers")
    import transformers
    from safetensors.numpy import load_file

    config = transformers.AutoConfig.from_pretrained(name)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    stored = load_file(transformers.utils.cached_file(name, "model.safetensors"))
    arrays = {key.removeprefix("transformer."): array for key, array in stored.items()}

    def dense(key: str) -> dict:
        return {"w": arrays[f"{key}.weight"], "b": arrays[f"{key}.bias"]}

    def norm(key: str) -> dict:
        return {"gain": arrays[f"{key}.weight"], "b": arrays[f"{key}.bias"]}

    def block(key: str) -> dict:
        return {
            "norm1": norm(f"{key}.ln_1"),
            "qkv": dense(f"{key}.attn.c_attn"),
            "out": dense(f"{key}.attn.c_proj"),
            "norm2": norm(f"{key}.ln_2"),
            "up": dense(f"{key}.mlp.c_fc"),
            "down": dense(f"{key}.mlp.c_proj"),
        }

    weights = {"tokens": arrays["wte.weight"], "positions": arrays["wpe.weight"], "norm": norm("ln_f")}
    weights["blocks"] = [block(f"h.{layer}") for layer in range(config.n_layer)]
    weights["head"] = weights["tokens"]  # GPT-2 uses one matrix at both ends
    return Model(weights, config.n_head, tokenizer.encode, tokenizer.decode)


def compare_with_transformers(name: str, ids: list[int], logits: np.ndarray) -> str:
    """How far `logits`, for the token after `ids`, are from those of Hugging Face's own implementation."""
    if name == "seeded":
        return "The seeded weights are ours alone. With real ones, this compares with transformers."
    if not find_spec("torch"):
        return "transformers needs PyTorch to run the model: %pip install torch"
    import torch
    import transformers

    with torch.no_grad():
        theirs = transformers.AutoModelForCausalLM.from_pretrained(name)(torch.tensor([ids])).logits[0, -1].numpy()
    verdict = "agree" if np.allclose(logits, theirs, rtol=1e-4, atol=1e-4) else "DO NOT agree"
    return f"The logits {verdict} with those of transformers. They differ by at most {abs(logits - theirs).max():.1e}."
