import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from headstart import HeadstartError
from headstart.base import cost
from headstart.base.cost import Cost, Ledger
from headstart.base.energy import Meter, carbon_intensity, meter
from headstart.display.costs import RunCost


@pytest.fixture
def clock(monkeypatch):
    """A clock that the test moves, on a machine that uses 2 kWh a second."""
    clock = SimpleNamespace(now=0.0)
    steady = SimpleNamespace(kwh=lambda start, end: 2 * (end - start), estimated=True)
    monkeypatch.setattr(cost, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(cost, "meter", lambda: steady)
    return clock


def test_nested_stages_and_jobs_are_counted_once(clock):
    ledger = Ledger()
    with ledger.stage("outer"):
        clock.now += 1
        with ledger.stage("inner"):
            clock.now += 10
            ledger.book({"job": Cost(6, 12, True)})
            ledger.book({"job": Cost(50, 1)}, reused=True)
    assert ledger.spent == {
        "outer": Cost(1, 2, True),
        "inner": Cost(4, 8, True),
        "job": Cost(6, 12, True),
    }
    assert ledger.reused == {"job": Cost(50, 1)}


def test_the_region_sets_the_carbon_and_estimates_are_called_so():
    ledger = Ledger()
    ledger.book({"training": Cost(60, 0.5, estimated=True)})
    shown = RunCost.of(ledger, "fra")
    assert shown.spent.co2e_grams == pytest.approx(0.5 * carbon_intensity("FRA"))
    assert carbon_intensity("FRA") < carbon_intensity("world") < carbon_intensity("POL")
    assert "500" in str(shown.table().rows[0][2])
    assert "(estimated)" in shown.blocks()[0]
    with pytest.raises(HeadstartError, match="Did you mean 'DEU'"):
        carbon_intensity("DEUT")


def test_the_real_meter_gives_a_plausible_power_that_adds_up():
    now = cost.time.monotonic()
    whole = meter().kwh(now - 2, now)
    assert 1 < whole * 3.6e6 / 2 < 5000  # watts
    assert meter().kwh(now - 2, now - 1) + meter().kwh(now - 1, now) == pytest.approx(whole)


def test_counters_of_the_processor_and_a_gpu_are_added_up_and_not_called_estimates(monkeypatch):
    from codecarbon.core import cpu, gpu, units, windows_emi
    from codecarbon.external import hardware, ram

    def drawing(watts):
        class Part(hardware.BaseHardware):
            def total_power(self):
                return units.Power.from_watts(watts)

        return lambda *_, **__: Part()

    monkeypatch.setattr(cpu, "is_rapl_available", lambda: True)
    monkeypatch.setattr(windows_emi, "is_emi_available", lambda: True)
    monkeypatch.setattr(gpu, "is_gpu_details_available", lambda: True)
    monkeypatch.setattr(hardware.CPU, "from_utils", drawing(50))
    monkeypatch.setattr(hardware.GPU, "from_utils", drawing(300))
    monkeypatch.setattr(ram, "RAM", drawing(10))
    counted, now = Meter(), cost.time.monotonic()
    assert counted.kwh(now - 3600, now) == pytest.approx(0.36) and not counted.estimated


def test_metering_ignores_the_users_settings_opens_no_connection_and_leaves_no_file(tmp_path):
    script = """
import os, sys, time
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        os._exit(3)
sys.addaudithook(refuse)
from headstart.base.cost import Stopwatch
lap = Stopwatch().lap()
assert 0 < lap.kwh * 3.6e6 / lap.seconds < 50_000  # watts
os._exit(0)  # as in a crash, nothing gets to tidy up
"""
    (tmp_path / ".codecarbon.config").write_text(
        "[codecarbon]\nsave_to_api = true\nproject_name = 5%\n"
    )
    environment = {**os.environ, "TMPDIR": str(tmp_path), "CODECARBON_OUTPUT_DIR": "gone"}
    environment |= {"CODECARBON_FORCE_CPU_POWER": "1e9", "CODECARBON_PUE": "1e6"}
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment).returncode
        == 0
    )
    assert [path.name for path in tmp_path.iterdir()] == [".codecarbon.config"]
