import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

WIDTH, LAYERS = 768, 32
SCRIPT = f"""
import re, sys
from pathlib import Path
import numpy as np
from headstart.serving.graphs.quantising import quantise

def peak():
    return 1024 * int(re.search(r"VmHWM:\\s+(\\d+)", Path("/proc/self/status").read_text())[1])

before = peak()
quantise(Path(sys.argv[1]), {WIDTH}, [{{"0": np.eye(4, {WIDTH}, dtype=np.float32)}}])
print(peak() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads its peak memory from /proc")
def test_quantising_holds_under_three_copies_of_the_weights(tmp_path):
    weight = np.eye(WIDTH, dtype=np.float32)
    weights = [numpy_helper.from_array(weight, f"w{n}") for n in range(LAYERS)]
    nodes = [helper.make_node("MatMul", [f"{n}", f"w{n}"], [f"{n + 1}"]) for n in range(LAYERS)]
    nodes.append(helper.make_node("Relu", [f"{LAYERS}"], ["out"]))
    first, last = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["tokens", WIDTH])
        for name in ("0", "out")
    )
    graph, path = helper.make_graph(nodes, "dense", [first], [last], weights), tmp_path / "a.onnx"
    opset = helper.make_opsetid("", 17)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[opset]), path)
    size = path.stat().st_size
    assert int(subprocess.check_output([sys.executable, "-c", SCRIPT, path])) < 3 * size
    assert path.stat().st_size < 0.3 * size
    assert [output.name for output in onnx.load(path).graph.output] == ["out"]
