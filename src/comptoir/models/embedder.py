"""A sentence embedder in ONNX, with mean pooling. Calls block, and let other threads run meanwhile."""

from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

MAX_TOKENS = 256


class Embedder:
    def __init__(self, id: str, tokenizer: Path, model: Path) -> None:
        self.id = id
        described = Tokenizer.from_file(tokenizer)
        described.padding, described.truncation = None, Truncation(MAX_TOKENS)
        self._tokenizer = described.compile()
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # One core at most, so that requests keep the others.
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        self.embed("A model that cannot run fails here.")

    def embed(self, text: str) -> NDArray[np.float32]:
        """One text at a time: a quantized model's result would depend on the rest of its batch."""
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        vector: NDArray[np.float32] = np.atleast_2d(states).mean(axis=0, dtype=np.float32)
        vector /= max(float(np.linalg.norm(vector)), 1e-9)
        return vector

    def stored(self, text: str) -> bytes:
        return self.embed(text).astype("<f2").tobytes()
