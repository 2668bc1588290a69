"""Writes seeded random graphs, with what ONNX Runtime makes of one input each.

The arguments are a folder and a count. The result is a JSON list of cases.
"""

import json
import random
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper


class Graph:
    """A chain of nodes, with the shape that it has reached."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.nodes: list[onnx.NodeProto] = []
        self.tensors: list[onnx.TensorProto] = []
        sides = [self.random.choice([7, 9, 12, 14, 28, 60]) for _ in range(2)]
        self.input = self.numbers.random([1, 3, *sides], np.float32)
        self.value, self.shape = "x", list(self.input.shape)

    def tensor(self, values: Any, dtype: Any = np.float32) -> str:
        name = f"t{len(self.tensors)}"
        self.tensors.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def noise(self, *shape: int, mean: float = 0) -> str:
        return self.tensor(mean + self.numbers.uniform(-0.5, 0.5, shape))

    def add(self, op: str, *inputs: str, **attributes: Any) -> None:
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, [self.value, *inputs], [name], **attributes))
        self.value = name

    def window(self) -> dict[str, Any]:
        kernel = [self.random.randint(1, min(3, side)) for side in self.shape[2:]]
        attributes: dict[str, Any] = {"kernel_shape": kernel}
        attributes["strides"] = [self.random.randint(1, k) for k in kernel]
        if self.random.random() < 0.3:
            attributes["auto_pad"] = self.random.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])
        else:
            attributes["pads"] = [self.random.randrange(k) for k in 2 * kernel]
        return attributes

    def conv(self) -> None:
        groups, window = self.random.choice([1, self.shape[1]]), self.window()
        filters = groups * self.random.randint(1, 3)
        weight = self.noise(filters, self.shape[1] // groups, *window["kernel_shape"])
        self.add("Conv", weight, self.noise(filters), group=groups, **window)

    def pool(self) -> None:
        window = self.window()
        window["ceil_mode"] = self.random.randint(0, int("pads" in window))
        if self.random.random() < 0.5:
            self.add("MaxPool", **window)
        else:
            self.add("AveragePool", count_include_pad=self.random.randint(0, 1), **window)

    def resize(self) -> None:
        choose = self.random.choice
        sides = [choose([5, 12, 14, 21, 36]) for _ in range(2)]
        scales = [1, 1, *(new / old for new, old in zip(sides, self.shape[2:], strict=True))]
        sizes = self.tensor(self.shape[:2] + sides, np.int64)
        self.add(
            "Resize",
            *choose([["", self.tensor(scales)], ["", "", sizes]]),
            mode=choose(["nearest", "nearest", "linear"]),
            nearest_mode=choose(["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]),
            coordinate_transformation_mode=choose(
                ["asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners"]
            ),
        )

    def pointwise(self) -> None:
        self.add(self.random.choice(["Relu", "Sigmoid", "Tanh", "Elu", "HardSwish", "Abs"]))

    def arithmetic(self) -> None:
        shape = [self.random.choice([1, size]) for size in self.shape]
        op = self.random.choice(["Add", "Sub", "Mul", "Div", "PRelu", "Max"])
        self.add(op, self.noise(*shape, mean=1))

    def normalise(self) -> None:
        operands = [self.noise(self.shape[1], mean=1) for _ in range(4)]
        self.add("BatchNormalization", *operands)

    def pad(self) -> None:
        pads = [self.random.randrange(min(side, 3)) for side in 2 * self.shape[2:]]
        mode = self.random.choice(["constant", "edge", "reflect"])
        self.add("Pad", self.tensor([0, 0, *pads[:2], 0, 0, *pads[2:]], np.int64), mode=mode)

    def join(self) -> None:
        before = self.value
        self.pointwise()
        if self.random.random() < 0.5:
            self.add("Add", before)
        else:
            self.add("Concat", before, axis=self.random.randint(1, 3))

    def model(self) -> onnx.ModelProto:
        kind = onnx.TensorProto.FLOAT
        inputs = [helper.make_tensor_value_info("x", kind, self.input.shape)]
        outputs = [helper.make_tensor_value_info(self.value, kind, None)]
        graph = helper.make_graph(self.nodes, "random", inputs, outputs, self.tensors)
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])

    def run(self) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        runtime = onnxruntime.InferenceSession(self.model().SerializeToString(), options)
        return runtime.run(None, {"x": self.input})[0]


def case(folder: Path, seed: int) -> dict[str, Any] | None:
    g = Graph(seed)
    steps = [g.conv, g.pool, g.resize, g.pointwise, g.arithmetic, g.normalise, g.pad, g.join]
    for step in g.random.choices(steps, k=g.random.randint(1, 5)):
        step()
        try:
            result = g.run()
        except onnxruntime.capi.onnxruntime_pybind11_state.Fail:
            return None  # its shape inference and its Resize round some scales differently
        g.shape = list(result.shape)
    path = folder / f"{seed}.onnx"
    onnx.save(g.model(), path)
    g.input.transpose(0, 2, 3, 1).tofile(f"{path}.in")
    result.tofile(f"{path}.out")
    return {"Path": str(path), "Value": g.value}


if __name__ == "__main__":
    cases = [case(Path(sys.argv[1]), seed) for seed in range(int(sys.argv[2]))]
    print(json.dumps([c for c in cases if c]))
