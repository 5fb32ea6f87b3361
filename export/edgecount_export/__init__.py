"""An `nn.Module` and its card in, verified ONNX and MNN files out."""

import edgecount_runtime  # noqa: F401 - turns telemetry off before anything loads ONNX Runtime
