"""A helper process that holds llama.cpp's server."""

import json
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

import xllamacpp

from comptoir.helpers import serve

_servers: list[object] = []


def start(file: str, key: str, context: int, slots: int, threads: int) -> dict[str, Any]:
    params = xllamacpp.CommonParams()
    params.model.path = file
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.n_ctx, params.n_parallel = context * slots, slots
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    params.ui = params.endpoint_slots = False
    # The cache of earlier prompts would otherwise grow to 8 GB.
    params.cache_ram_mib = 256
    params.verbosity = 1
    _servers.append(server := xllamacpp.Server(params))
    url = server.listening_address
    request = Request(f"{url}/props", headers={"Authorization": f"Bearer {key}"})
    with build_opener(ProxyHandler({})).open(request, timeout=30) as response:
        props = json.load(response)
    return {
        "url": url,
        "tools": props["chat_template_caps"]["supports_tools"],
        "context": props["default_generation_settings"]["n_ctx"],
    }


if __name__ == "__main__":
    serve(start)
