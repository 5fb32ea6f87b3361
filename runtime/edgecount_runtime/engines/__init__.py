"""Inference engines, one file each."""

from edgecount_runtime.engines import mnn, onnxruntime
from edgecount_runtime.engines.engine import OUTPUT, Engine, Outputs, Session, Tensors

__all__ = ["ENGINES", "ENGINE_OF_FORMAT", "FORMATS", "OUTPUT", "Engine", "Outputs", "Session", "Tensors"]

ENGINES = {engine.name: engine for engine in (onnxruntime.ENGINE, mnn.ENGINE)}
ENGINE_OF_FORMAT = {engine.format: engine for engine in ENGINES.values()}
FORMATS = tuple(ENGINE_OF_FORMAT)
