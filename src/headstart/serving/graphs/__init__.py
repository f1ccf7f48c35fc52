"""A model as an ONNX graph with its tokenizer: making one, checking it, and running it."""
