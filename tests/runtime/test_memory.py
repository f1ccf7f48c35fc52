import gc
import weakref

import families
import numpy as np
import psutil
import pytest

from headstart.display.progress import Messages
from headstart.models.encoding.spec import EncoderSettings
from headstart.runtime.hardware import Hardware
from headstart.runtime.memory import returning_memory
from headstart.runtime.scheduler import Scheduler


@pytest.fixture(autouse=True)
def no_collection_by_chance():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("family", ["bert", "albert"])
def test_a_finished_command_keeps_no_encoder(family, tmp_path):
    spec = EncoderSettings(families.build(tmp_path, family)).spec
    with Scheduler(Hardware("cpu", 1), Messages(quiet=True)) as scheduler:
        model = scheduler.load(spec).stack.model
        model.ballast = np.ones(2**23)  # as heavy as a real encoder
        model = weakref.ref(model)
    assert model() is None


@pytest.mark.skipif(not psutil.LINUX, reason="Only glibc is asked to return its reserve.")
def test_memory_between_live_blocks_goes_back_to_the_system():
    before = psutil.Process().memory_info().rss
    with returning_memory():
        kept = [np.ones(2**13) for _ in range(2000)][::20]
    assert psutil.Process().memory_info().rss - before < 4 * sum(block.nbytes for block in kept)
