import os
import subprocess
import sys

import pytest

SCRIPT = """
import os, sys
import headstart
print(os.environ["ORT_DISABLE_TELEMETRY"], "onnxruntime" in sys.modules)
"""


@pytest.mark.parametrize(("chosen", "found"), [({}, "1"), ({"ORT_DISABLE_TELEMETRY": "0"}, "0")])
def test_onnx_runtimes_telemetry_is_off_before_it_loads_unless_the_user_chose(chosen, found):
    env = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], env=env | chosen, text=True)
    assert printed.split() == [found, "False"]
