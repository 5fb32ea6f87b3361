"""Networks that are not ours: a user's ONNX file or PyTorch module."""
