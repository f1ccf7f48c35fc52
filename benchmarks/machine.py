"""What the benchmarks share: timing a command, and recording a result with its hardware."""

import json
import platform
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import psutil

RESULTS = Path(__file__).parent / "results"


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_megabytes: float


def timed(command: list[object], environment: dict[str, str] | None = None) -> Run:
    """Wall time, and the peak resident memory of the process and its children together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), env=environment, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.2)
    if process.returncode:
        raise SystemExit(f"{command} failed with exit code {process.returncode}")
    return Run(time.perf_counter() - start, peak / 1e6)


def record(name: str, figures: dict[str, object]) -> None:
    """A GPU's figures get a file of their own, or they would replace the CPU's."""
    import torch

    from headstart.models.encoding.devices import cpu_has_bfloat16

    machine = {
        "cpu": torch.cpu.get_capabilities().get("cpu_name", platform.processor()),
        "cores": psutil.cpu_count(logical=False),
        "bfloat16": cpu_has_bfloat16(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        "torch": version("torch"),
        "transformers": version("transformers"),
    }
    text = json.dumps({**figures, "machine": machine}, indent=2)
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{name}{'_gpu' if machine['gpu'] else ''}.json").write_text(text + "\n")
    print(text)
