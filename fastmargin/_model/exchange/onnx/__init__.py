"""ONNX graphs, written."""
