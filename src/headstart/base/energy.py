"""This machine's energy use and a region's carbon intensity, from CodeCarbon, always offline."""

import logging
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from headstart.base.errors import unknown

WORLD = "world"
# A reading takes some milliseconds; more often than this, the last power is taken to hold.
_READING_INTERVAL = 1.0


class Meter:
    """Readings of the whole machine's energy, between which any interval can be looked up."""

    def __init__(self) -> None:
        from codecarbon.external.logger import logger

        logger.setLevel(logging.CRITICAL)
        self._parts: list[Any] = []
        self._times: list[float] = []
        self._totals: list[float] = []
        self._lock = threading.Lock()
        # Finding the hardware is two seconds of waiting, which can pass while real work starts.
        starter = ThreadPoolExecutor(1)
        self._started = starter.submit(self._start)
        starter.shutdown(wait=False)

    def kwh(self, start: float, end: float) -> float:
        """Energy between two values of `time.monotonic`."""
        self._started.result()
        with self._lock:
            if end - self._times[-1] > _READING_INTERVAL:
                self._read()
            return self._total_at(end) - self._total_at(start)

    @property
    def estimated(self) -> bool:
        """True where the processor's power is modelled from its load, for want of a counter."""
        return not self._started.result()

    def _start(self) -> bool:
        self._parts, counted = _hardware()
        for part in self._parts:
            part.start()
        self._times, self._totals = [time.monotonic()], [0.0]
        time.sleep(0.1)
        self._read()
        return counted

    def _read(self) -> None:
        now = time.monotonic()
        readings = (part.measure_power_and_energy(now - self._times[-1]) for part in self._parts)
        self._totals.append(self._totals[-1] + sum(energy.kWh for _, energy in readings))
        self._times.append(now)

    def _total_at(self, moment: float) -> float:
        """On the line through the two nearest readings."""
        after = int(np.clip(np.searchsorted(self._times, moment), 1, len(self._times) - 1))
        (t0, t1), (e0, e1) = self._times[after - 1 : after + 1], self._totals[after - 1 : after + 1]
        return e0 + (e1 - e0) * (moment - t0) / (t1 - t0)


def _hardware() -> tuple[list[Any], bool]:
    """List the parts that draw power, and tell whether the processor has a counter to read.

    CodeCarbon's tracker is not used, as it obeys a user's own settings, which may add an upload.
    """
    from codecarbon.core import cpu, gpu, windows_emi
    from codecarbon.core.config import normalize_gpu_ids
    from codecarbon.core.util import count_physical_cpus
    from codecarbon.external.hardware import CPU, GPU, MODE_CPU_LOAD
    from codecarbon.external.ram import RAM

    parts = [RAM(tracking_mode="machine")]
    if gpu.is_gpu_details_available():
        visible = os.environ.get("CUDA_VISIBLE_DEVICES") or os.environ.get("ROCR_VISIBLE_DEVICES")
        parts.append(GPU.from_utils(normalize_gpu_ids(visible or None)))
    if sys.platform == "linux" and cpu.is_rapl_available():
        return [*parts, CPU.from_utils(".", "intel_rapl")], True
    if windows_emi.is_emi_available():
        return [*parts, CPU.from_utils(".", "windows_emi")], True
    known = cpu.TDP()
    watts = known.tdp and known.tdp * count_physical_cpus()
    return [*parts, CPU.from_utils(".", MODE_CPU_LOAD, known.model, watts)], False


_process_meter = cache(Meter)


def meter() -> Meter | None:
    """This process's one meter, unless HEADSTART_ENERGY is `off`."""
    return None if os.environ.get("HEADSTART_ENERGY") == "off" else _process_meter()


def carbon_intensity(region: str) -> float:
    """Grams of CO2e per kWh for a three-letter country code, or for the world."""
    from codecarbon.input import DataSource

    if region.lower() == WORLD:
        return float(DataSource().get_carbon_intensity_per_source_data()["world_average"])
    countries = DataSource().get_global_energy_mix_data()
    if "carbon_intensity" not in countries.get(region.upper(), {}):
        raise unknown("region", region.upper(), [WORLD, *countries])
    return float(countries[region.upper()]["carbon_intensity"])
