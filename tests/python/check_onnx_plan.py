"""Checks a plan against an ONNX graph, with no code or figure from vkpool.

Usage: check_onnx_plan.py MODEL.onnx PLAN.json [NAME=N...]

ONNX Runtime computes every tensor. The graph is then run again inside one array of bytes, at the
plan's offsets, and each node must find its inputs there unharmed.
"""

from __future__ import annotations

import json
import sys
from typing import Any

import numpy
import onnx
import onnxruntime


class IllegalPlan(Exception):
    pass


def compute_tensors(model: onnx.ModelProto, dims: dict[str, int]) -> dict[str, Any]:
    """Returns each input of the graph, and each output of a node that is no Constant."""
    random = numpy.random.default_rng(0)
    initializers = {each.name for each in model.graph.initializer}
    tensors = {}
    for each in model.graph.input:
        if each.name not in initializers:
            kind = each.type.tensor_type
            shape = [dims[side.dim_param] if side.dim_param else side.dim_value
                     for side in kind.shape.dim]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
            tensors[each.name] = (random.random(shape) + 1).astype(dtype)
    names = [name for node in model.graph.node if node.op_type != "Constant"
             for name in node.output if name]
    opened = onnx.ModelProto()
    opened.CopyFrom(model)
    del opened.graph.output[:]
    opened.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(opened.SerializeToString(), options)
    return {**tensors, **dict(zip(names, session.run(names, tensors)))}


def reads(node: onnx.NodeProto) -> set[str]:
    names = set(node.input)
    for attribute in node.attribute:
        for inner in attribute.g.node:
            names |= reads(inner)
    return names


def check(model: onnx.ModelProto, plan: dict[str, Any], dims: dict[str, int]) -> int:
    """Returns the most bytes that the graph needs at once. Raises IllegalPlan."""
    sizes = {name: value.nbytes for name, value in compute_tensors(model, dims).items()
             if value.nbytes}
    buffers = {each["id"]: each for each in plan["buffers"]}
    if set(buffers) != set(sizes):
        raise IllegalPlan(f"the plan and the graph differ in {sorted(set(buffers) ^ set(sizes))}")
    for name, size in sizes.items():
        buffer = buffers[name]
        if buffer["bytes"] != size or buffer["offset"] + size > plan["arena_bytes"]:
            raise IllegalPlan(f"{name} has {size} bytes, and its place is {buffer}")

    # Each byte holds the number of the tensor that wrote it last, so equal values hide nothing.
    arena = numpy.full(plan["arena_bytes"], -1, numpy.int32)
    numbers = {name: number for number, name in enumerate(sizes)}

    def place(name: str) -> Any:
        return arena[buffers[name]["offset"]:buffers[name]["offset"] + sizes[name]]

    inputs = {each.name for each in model.graph.input}
    steps = [(inputs, inputs), *((set(node.output), reads(node) | set(node.output))
                                 for node in model.graph.node),
             (set(), {each.name for each in model.graph.output})]
    last_need = {name: step for step, (_, needed) in enumerate(steps) for name in needed}
    live = peak = 0
    for step, (written, needed) in enumerate(steps):
        for name in written & sizes.keys():
            place(name)[:] = numbers[name]
            live += sizes[name]
        peak = max(peak, live)
        for name in needed & sizes.keys():
            if (place(name) != numbers[name]).any():
                raise IllegalPlan(f"{name} is overwritten by step {step}")
            live -= sizes[name] if last_need[name] == step else 0
    return peak


def main() -> int:
    if len(sys.argv) < 3:
        print(__doc__, file=sys.stderr)
        return 2
    dims = {word.rsplit("=", 1)[0]: int(word.rsplit("=", 1)[1]) for word in sys.argv[3:]}
    with open(sys.argv[2], encoding="utf-8") as file:
        plan = json.load(file)
    try:
        bound = check(onnx.load(sys.argv[1]), plan, dims)
    except IllegalPlan as error:
        print(f"illegal: {error}")
        return 1
    print(f"legal: {plan['arena_bytes']:,} bytes, where the graph needs {bound:,} at once")
    return 0


if __name__ == "__main__":
    sys.exit(main())
