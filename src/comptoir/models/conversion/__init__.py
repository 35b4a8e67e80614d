"""Turns a publisher's safetensors into files that llama.cpp and ONNX Runtime can run, with no PyTorch."""
