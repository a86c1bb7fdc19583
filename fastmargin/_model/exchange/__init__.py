"""Models in other formats: export to LightGBM and ONNX, and import from LightGBM."""
