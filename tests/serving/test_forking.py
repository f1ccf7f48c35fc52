import os
import subprocess
import sys

import pytest
from saved_models import make

import headstart

FORKING = """
import os, signal, sys
import headstart

model = headstart.load(sys.argv[1], workers=2)
expected = model.predict(["a great film", "dull"])
if not (child := os.fork()):
    signal.alarm(60)  # ends a child that hangs
    sys.exit(model.predict(["a great film", "dull"]) != expected)
sys.exit(os.waitpid(child, 0)[1] != 0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system cannot fork.")
def test_a_child_forked_after_loading_answers_and_exits(encoder, tmp_path):
    headstart.export(make(tmp_path / "model", encoder).folder, out=tmp_path / "onnx", quiet=True)
    assert subprocess.run([sys.executable, "-c", FORKING, tmp_path / "onnx"]).returncode == 0
