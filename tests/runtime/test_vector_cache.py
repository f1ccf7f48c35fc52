import numpy as np
import pytest

from headstart.models.encoding.tokens import Tokens
from headstart.models.encoding.windows import Windows
from headstart.runtime.store import Store
from headstart.runtime.vector_cache import cached_vectors


@pytest.fixture
def read():
    """Gives each row's sum and length, and how many rows had to be computed."""

    def run(*rows, backbone="a" * 32):
        computed = []

        def compute(windows):
            computed.extend(windows.row)
            sums = np.add.reduceat(windows.tokens.ids, windows.tokens.starts)
            return np.column_stack([sums, windows.tokens.lengths]).astype(np.float32)

        ids = np.concatenate(rows).astype(np.int32)
        windows = Windows.whole(Tokens(ids, 0 * ids, np.array(list(map(len, rows)))))
        found, _ = cached_vectors(Store(), backbone, windows, compute)
        assert found.tolist() == [[sum(row), len(row)] for row in rows]
        return len(computed)

    return run


def test_only_rows_that_are_new_to_a_backbone_are_computed(read):
    assert read([1, 2], [3], [1, 2]) == 2
    assert read([3], [2, 1], [1, 2]) == 1
    assert read([3], backbone="b" * 32) == 1
    assert Store().prune(0) == 2
    assert read([3]) == 1


@pytest.mark.parametrize("damage", ["all", "a vector"])
def test_a_damaged_cache_only_costs_time(read, damage):
    read([1000, 234])
    (path,) = Store().entries()
    own, wrong = (np.float32(value).tobytes() for value in (1234, 7))
    path.write_bytes(b"x" * 999 if damage == "all" else path.read_bytes().replace(own, wrong))
    assert [read([1000, 234]), read([1000, 234])] == [1, 0]
