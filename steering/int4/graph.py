"""A small ONNX graph around rounded matrices. One call runs all of it, which spares Python's time between them."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import onnxruntime
import torch
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors.torch import load_file
from torch import Tensor

Compiled: TypeAlias = Callable[..., list[Tensor]]

_CONTRIBUTED = "com.microsoft"
# The kernels round their inputs to eight bits, group by group, and multiply integers.
_INTEGER_ARITHMETIC = 4
_WEIGHTS_FOLDER = "session.model_external_initializers_file_folder_path"


class Graph:
    """Values are passed by name. `file` is the safetensors file of one layer."""

    def __init__(self, file: Path, **inputs: list[int | None]) -> None:
        self._file, self._weights, self._inputs = file, load_file(file), inputs
        with file.open("rb") as stored:
            self._header = json.loads(stored.read(int.from_bytes(stored.read(8), "little")))
            self._data_start = stored.tell()
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def apply(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, value: Tensor) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value.numpy(), name))
        return name

    def weight(self, name: str) -> str:
        """ONNX Runtime maps it from the file. Copies would take thrice the time, and leave holes in the heap."""
        value, (start, stop) = self._weights[name], self._header[name]["data_offsets"]
        kind = helper.np_dtype_to_tensor_dtype(value.numpy().dtype)
        outline = TensorProto(name=name, dims=value.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
        place = {"location": self._file.name, "offset": self._data_start + start, "length": stop - start}
        for key, entry in place.items():
            outline.external_data.add(key=key, value=str(entry))
        self._constants.append(outline)
        return name

    def scale(self, value: str, name: str) -> str:
        return self.apply("Mul", value, self.constant(self._weights[name]))

    def normalise(self, value: str, name: str, epsilon: float) -> str:
        gains = self.constant(self._weights[name])
        return self.apply("SimplifiedLayerNormalization", value, gains, epsilon=epsilon)

    def silu(self, value: str) -> str:
        return self.apply("QuickGelu", value, alpha=1.0, domain=_CONTRIBUTED)

    def multiply(self, value: str, name: str, width: int) -> str:
        outputs, groups, group_bytes = self._weights[f"{name}.codes"].shape
        return self.apply(
            "MatMulNBits",
            value,
            *(self.weight(f"{name}.{part}") for part in ("codes", "steps", "zeros")),
            domain=_CONTRIBUTED,
            K=width,
            N=outputs,
            bits=8 * groups * group_bytes // width,
            block_size=width // groups,
            accuracy_level=_INTEGER_ARITHMETIC,
        )

    def compile(self, *outputs: str) -> Compiled:
        """A function of the inputs, in their order."""
        described = helper.make_graph(
            self._nodes,
            "part",
            [
                helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
                for name, shape in self._inputs.items()
            ],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        versions = [helper.make_opsetid("", 21), helper.make_opsetid(_CONTRIBUTED, 1)]
        model = helper.make_model(described, opset_imports=versions, ir_version=10)
        options, names = _options(), list(self._inputs)
        options.add_session_config_entry(_WEIGHTS_FOLDER, str(self._file.parent))
        run = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"]).run

        def compiled(*inputs: Tensor) -> list[Tensor]:
            feed = {name: value.numpy() for name, value in zip(names, inputs, strict=True)}
            return list(map(torch.from_numpy, run(outputs, feed)))

        return compiled


@cache
def _start_threads() -> None:
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_global_thread_pool_sizes(torch.get_num_threads(), 1)


def _options() -> Any:
    """Left to itself, each of a model's dozens of graphs keeps threads and scratch memory of its own."""
    _start_threads()
    options = onnxruntime.SessionOptions()
    options.use_per_session_threads = options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options
