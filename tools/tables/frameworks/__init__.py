"""The tables of torch, triton, tensorflow, jax, cupy and onnxruntime."""
