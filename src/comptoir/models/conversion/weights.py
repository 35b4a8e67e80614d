"""Reads a folder's safetensors without loading them. The safetensors package cannot map BF16 into NumPy."""

import json
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Weights = dict[str, NDArray[Any]]

_TYPES = {"BF16": ml_dtypes.bfloat16, "F16": np.float16, "F32": np.float32, "I64": np.int64}


def map_weights(folder: Path) -> Weights:
    """Every tensor of every shard, by name, as a view of its file."""
    weights: Weights = {}
    for shard in sorted(folder.glob("*.safetensors")):
        data = np.memmap(shard, np.uint8, "r")
        header_end = 8 + int.from_bytes(data[:8].tobytes(), "little")
        header = json.loads(data[8:header_end].tobytes())
        header.pop("__metadata__", None)
        for name, tensor in header.items():
            first, last = tensor["data_offsets"]
            values = data[header_end + first : header_end + last].view(_TYPES[tensor["dtype"]])
            weights[name] = values.reshape(tensor["shape"])
    return weights


def read_json(folder: Path, name: str) -> dict[str, Any]:
    content: dict[str, Any] = json.loads((folder / name).read_bytes())
    return content
