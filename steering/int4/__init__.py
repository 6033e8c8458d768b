"""Running a model on a CPU with weights of four bits, through ONNX Runtime's kernels."""
