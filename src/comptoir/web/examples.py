"""Puts the examples of `examples.toml` into an OpenAPI document."""

import tomllib
from pathlib import Path
from typing import Any

_JSON = "application/json"


def with_examples(document: dict[str, Any]) -> dict[str, Any]:
    examples = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    for operations in document["paths"].values():
        for operation in operations.values():
            example = examples.get(operation["operationId"], {})
            for parameter in operation.get("parameters", ()):
                if parameter["name"] in example.get("parameters", ()):
                    parameter["example"] = example["parameters"][parameter["name"]]
            if "body" in example:
                operation["requestBody"]["content"][_JSON]["example"] = example["body"]
            if "response" in example:
                operation["responses"]["200"]["content"][_JSON]["example"] = example["response"]
    return document
