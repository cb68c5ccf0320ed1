"""ONNX: reading its graph into a Forest, and running it in onnxruntime."""
