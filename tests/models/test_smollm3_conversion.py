"""SmolLM3's conversion and chat template, on a model of the same build that is small enough to make up."""

import json

import gguf
import ml_dtypes
import numpy as np
from gguf.vocab import bytes_to_unicode

from comptoir.models.conversion.to_gguf import write_gguf

from support.site import NO_CLI, ok

CONFIG = {
    "model_type": "smollm3",
    "num_hidden_layers": 1,
    "max_position_embeddings": 8192,
    "hidden_size": 64,
    "intermediate_size": 64,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "rope_theta": 1e6,
    "rms_norm_eps": 1e-6,
    "bos_token_id": 257,
    "eos_token_id": 258,
}


def write_shard(file, tensors):
    header, at = {}, 0
    for name, values in tensors.items():
        header[name] = {"dtype": "BF16", "shape": values.shape, "data_offsets": [at, at + values.nbytes]}
        at += values.nbytes
    encoded = json.dumps(header).encode()
    file.write_bytes(
        len(encoded).to_bytes(8, "little") + encoded + b"".join(v.tobytes() for v in tensors.values())
    )


def test_sharded_weights_become_a_model_that_llama_cpp_runs_with_tools(site, tmp_path):
    def made_up(*shape):
        return np.random.default_rng(1).normal(0, 0.1, shape).astype(ml_dtypes.bfloat16)

    matrices = [*(f"self_attn.{x}_proj" for x in "qkvo"), *(f"mlp.{x}_proj" for x in ("gate", "up", "down"))]
    layer = {f"model.layers.0.{name}.weight": made_up(64, 64) for name in matrices}
    layer |= {f"model.layers.0.{name}_layernorm.weight": made_up(64) for name in ("input", "post_attention")}
    write_shard(tmp_path / "1.safetensors", layer)
    write_shard(
        tmp_path / "2.safetensors",
        {"model.embed_tokens.weight": made_up(259, 64), "model.norm.weight": made_up(64)},
    )
    vocabulary = {sign: byte for byte, sign in bytes_to_unicode().items()} | {"ab": 256}
    added = [
        {"id": 257 + n, "content": f"<|im_{end}|>", "special": True} for n, end in enumerate(("start", "end"))
    ]
    tokenizer = {"model": {"vocab": vocabulary, "merges": [["a", "b"]]}, "added_tokens": added}
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    write_gguf(tmp_path, file := tmp_path / "model.gguf")

    stored = next(one for one in gguf.GGUFReader(file).tensors if one.name == "blk.0.ffn_up.weight")
    error = gguf.quants.dequantize(stored.data, stored.tensor_type) - made_up(64, 64).astype(np.float32)
    assert stored.tensor_type.name == "Q4_0" and np.abs(error).mean() < 0.01

    key = site.serve(
        claude__path=NO_CLI, models={"m": {"provider": "local", "model": str(file), "max_tokens": 4}}
    ).admin
    key.turn("Bonjour", "support")
    [model] = ok(key.get("/admin/models"))["offered"]
    assert model["tools"] and ok(key.get("/admin/usage"))["usage"][0]["inputTokens"] > 500
