"""Vu et al.'s map of tasks: those that rank each other highly lie close together."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from headstart.display.task_map import MapEdge, MapPoint, TaskMap
from headstart.research.grids.scores import ByPair, TargetScores


def task_classes(targets: Sequence[TargetScores]) -> dict[str, str]:
    sources = {s: c for t in targets for s, c in zip(t.sources, t.source_classes, strict=True)}
    return {target.name: target.task_class for target in targets} | sources


def task_map(by: str, scores: ByPair, classes: Mapping[str, str], seed: int) -> TaskMap:
    """Fruchterman and Reingold's layout, with weights 1 / rank(a for b) + 1 / rank(b for a)."""
    import networkx
    from scipy.stats import rankdata

    weights: dict[tuple[str, str], float] = defaultdict(float)
    for task, others in scores.items():
        for other, rank in zip(others, rankdata(-np.array(list(others.values()))), strict=True):
            weights[min(task, other), max(task, other)] += 1 / float(rank)
    edges = [MapEdge(*pair, weight) for pair, weight in sorted(weights.items())]
    graph = networkx.Graph()
    graph.add_weighted_edges_from((edge.first, edge.second, edge.weight) for edge in edges)
    layout = networkx.spring_layout(graph, iterations=200, seed=seed)
    points = [
        MapPoint(name, classes.get(name, ""), *layout[name].tolist()) for name in sorted(graph)
    ]
    return TaskMap(by, points, edges)
