"""Prints ONNX's own node tests for the operators named, one JSON object a line.

They are read from the installed onnx package. A tensor's floats are given as
the bits of float32, because JSON has no infinity.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx

Proto = onnx.TensorProto
FLOATS = {Proto.FLOAT, Proto.FLOAT16, Proto.DOUBLE}
INTEGERS = {Proto.BOOL, Proto.INT8, Proto.INT16, Proto.INT32, Proto.INT64}
INTEGERS |= {Proto.UINT8, Proto.UINT16, Proto.UINT32, Proto.UINT64}


def tensor(proto: onnx.TensorProto) -> dict[str, Any]:
    result: dict[str, Any] = {"Shape": list(proto.dims)}
    if proto.data_type in FLOATS:
        values = onnx.numpy_helper.to_array(proto).astype(np.float32)
        result["Bits"] = values.ravel().view(np.uint32).tolist()
        result["Half"] = proto.data_type == Proto.FLOAT16
    elif proto.data_type in INTEGERS:
        values = onnx.numpy_helper.to_array(proto)
        result["Ints"] = values.ravel().astype(np.int64).tolist()
        result["IntType"] = Proto.DataType.Name(proto.data_type)
    else:
        result["Unsupported"] = Proto.DataType.Name(proto.data_type)
    return result


def load(declared: onnx.ValueInfoProto, path: Path) -> dict[str, Any]:
    if not declared.type.HasField("tensor_type"):
        return {"Unsupported": declared.type.WhichOneof("value")}
    return tensor(onnx.load_tensor(path))


def attribute(proto: onnx.AttributeProto) -> dict[str, Any]:
    value = onnx.helper.get_attribute_value(proto)
    if isinstance(value, bytes):
        value = value.decode()
    elif isinstance(value, onnx.TensorProto):
        value = tensor(value)
    return {onnx.AttributeProto.AttributeType.Name(proto.type): value}


def main(operators: list[str]) -> None:
    root = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
    for folder in sorted(root.iterdir()):
        model = onnx.load(folder / "model.onnx")
        graph, data = model.graph, folder / "test_data_set_0"
        if any(n.op_type not in operators or n.domain for n in graph.node):
            continue
        nodes = [
            {
                "Name": n.op_type.lower(),
                "Op": n.op_type,
                "Inputs": list(n.input),
                "Outputs": list(n.output),
                "Attributes": {a.name: attribute(a) for a in n.attribute},
            }
            for n in graph.node
        ]
        case: dict[str, Any] = {"Name": folder.name, "Nodes": nodes}
        case["Opset"] = next(o.version for o in model.opset_import if not o.domain)
        for side, values in (("input", graph.input), ("output", graph.output)):
            case[side + "s"] = [
                {"Name": v.name, **load(v, data / f"{side}_{i}.pb")}
                for i, v in enumerate(values)
            ]
        if graph.node[0].op_type == "QuantizeLinear":  # its integers are held as floats
            result = case["outputs"][0]
            levels = np.array(result.pop("Ints", []), np.float32)
            result["Bits"] = levels.view(np.uint32).tolist()
        print(json.dumps(case))


if __name__ == "__main__":
    main(sys.argv[1:])
