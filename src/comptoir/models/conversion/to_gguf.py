"""Writes a Llama-style chat model as a quantized GGUF file, one tensor at a time."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Quantization
from numpy.typing import NDArray

from comptoir.models.conversion.weights import map_weights, read_json

# Few enough to stay in the processor's cache.
ROWS_AT_ONCE = 64


@dataclass(frozen=True)
class Family:
    """What llama.cpp must be told of one `model_type`."""

    architecture: gguf.MODEL_ARCH
    pre_tokenizer: str
    quantization: Quantization
    template_file: str | None = None
    """Our own chat template, in place of the publisher's."""


_FAMILIES = {
    "llama": Family(gguf.MODEL_ARCH.LLAMA, "smollm", Quantization.Q8_0),
    "smollm3": Family(gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe", Quantization.Q4_0, "smollm3.jinja"),
}


def write_gguf(folder: Path, target: Path) -> None:
    config = read_json(folder, "config.json")
    family = _FAMILIES[config["model_type"]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[family.architecture])
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{family.quantization.name}"])
    _describe_network(writer, config)
    _describe_tokenizer(writer, config, read_json(folder, "tokenizer.json"))
    writer.add_tokenizer_pre(family.pre_tokenizer)
    writer.add_chat_template(_chat_template(folder, family))
    weights = map_weights(folder)
    names = gguf.get_tensor_name_map(family.architecture, config["num_hidden_layers"])
    for name, values in weights.items():
        renamed = names.get_name(name, try_suffixes=[".weight"])
        assert renamed, f"unknown tensor {name}"
        quantization = _quantization(name, values, family)
        size = int(np.prod(gguf.quant_shape_to_byte_shape(values.shape, quantization)))
        writer.add_tensor_info(renamed, values.shape, np.dtype(np.float32), size, quantization)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for name, values in weights.items():
        ordered = _in_rotary_order(name, values, config)
        writer.write_tensor_data(_quantize(ordered, _quantization(name, values, family)))
    writer.close()


def _quantization(name: str, values: NDArray[Any], family: Family) -> Quantization:
    if values.ndim == 1:
        return Quantization.F32
    # The embeddings also choose each next token, where four bits would cost the most.
    return Quantization.Q8_0 if "embed_tokens" in name else family.quantization


def _quantize(values: NDArray[Any], quantization: Quantization) -> NDArray[Any]:
    if quantization == Quantization.F32:
        return values.astype(np.float32)
    slices = (values[first : first + ROWS_AT_ONCE] for first in range(0, len(values), ROWS_AT_ONCE))
    return np.concatenate([gguf.quants.quantize(rows.astype(np.float32), quantization) for rows in slices])


def _in_rotary_order(name: str, values: NDArray[Any], config: dict[str, Any]) -> NDArray[Any]:
    """llama.cpp rotates neighbouring rows of a head, where Transformers pairs its two halves."""
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    heads = rotated.get(name.split(".")[-2])
    if heads is None:
        return values
    return values.reshape(heads, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)


def _chat_template(folder: Path, family: Family) -> str:
    if family.template_file:
        return (files("comptoir.models.conversion") / family.template_file).read_text("utf-8")
    return str(read_json(folder, "tokenizer_config.json")["chat_template"])


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    for add, field in (
        (writer.add_block_count, "num_hidden_layers"),
        (writer.add_context_length, "max_position_embeddings"),
        (writer.add_embedding_length, "hidden_size"),
        (writer.add_feed_forward_length, "intermediate_size"),
        (writer.add_head_count, "num_attention_heads"),
        (writer.add_head_count_kv, "num_key_value_heads"),
        (writer.add_rope_freq_base, "rope_theta"),
        (writer.add_layer_norm_rms_eps, "rms_norm_eps"),
    ):
        add(config[field])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _describe_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    ids, merges = dict(tokenizer["model"]["vocab"]), tokenizer["model"]["merges"]
    kinds = {}
    for added in tokenizer["added_tokens"]:
        ids[added["content"]] = added["id"]
        # The server hides control tokens, and must see those that open a tool call.
        kinds[added["content"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    tokens = sorted(ids, key=ids.__getitem__)
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([" ".join(pair) if isinstance(pair, list) else pair for pair in merges])
    writer.add_add_bos_token(False)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
