"""How many of the best-ranked sources are worth ranking again by their adapters.

From the stored few-shot grids, each with a ranker that never saw its pool. It trains nothing.
"""

from collections import defaultdict
from statistics import fmean

from few_shot_pools import POOLS
from fit_default_ranker import held_out_forecasts

from headstart.display.document import Number, Table
from headstart.display.exports import as_markdown

SIZES = (0, 3, 6, 8, 10, 12, 16)
#: A source's forecast from its signature, its forecast with its adapter, and its measured gain.
Pair = tuple[float, float, float]


def targets() -> list[list[Pair]]:
    found = defaultdict(list)
    for pool in POOLS:
        sides = (held_out_forecasts(pool, adapters=a) for a in (False, True))
        for cheap, applied in zip(*sides, strict=True):
            forecasts = cheap["forecast"].expected, applied["forecast"].expected
            found[pool, cheap["target"]].append((*forecasts, cheap["gain"]))
    return list(found.values())


def regret(pairs: list[Pair], size: int, top: int) -> float:
    """In points: the best gain, less the best of the `top` sources."""
    forecasts = [
        (applied if place < size else cheap, gain)
        for place, (cheap, applied, gain) in enumerate(sorted(pairs, reverse=True))
    ]
    gains = [gain for _, gain in sorted(forecasts, reverse=True)]
    return 100 * (max(gains) - max(gains[:top]))


def main() -> None:
    every = targets()
    rows = [
        [
            size,
            *(Number(fmean(regret(pairs, size, top) for pairs in every), ".2f") for top in (1, 3)),
        ]
        for size in SIZES
    ]
    title = f"Means over {len(every)} targets of up to {max(map(len, every))} sources"
    print(as_markdown([Table(title, ["adapters applied", "regret@1", "regret@3"], rows)]))


if __name__ == "__main__":
    main()
