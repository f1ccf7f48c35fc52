import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse, stats
from scipy.optimize import linear_sum_assignment
from scipy.spatial import distance
from sklearn.metrics.pairwise import rbf_kernel

from headstart import HeadstartError, measure
from headstart.ranking.measures.aggregation import LEVELS, check_combination
from headstart.ranking.measures.information import bhattacharyya, renyi
from headstart.ranking.measures.measure import MEASURES, Takes

RNG = np.random.default_rng(0)
P, Q = np.array([0.5, 0.3, 0.2, 0]), np.array([0.1, 0.2, 0.3, 0.4])
X, Y = RNG.normal(size=(12, 3)), RNG.normal(1, 2, size=(12, 3))
DISTANCES = [m.name for m in MEASURES.values() if m.takes is not Takes.ONE]
DRAWS = np.repeat(Q, [1, 2, 3, 4])  # each probability as often as it says


def levels_of(name):
    for level in LEVELS:
        try:
            check_combination(MEASURES[name], level, counts=True)
        except HeadstartError:
            continue
        yield level


def matching(order):
    costs = distance.cdist(X, Y) ** order
    return costs[linear_sum_assignment(costs)].mean() ** (1 / order)


def squared_mmd(kernel):
    return kernel(X, X).mean() + kernel(Y, Y).mean() - 2 * kernel(X, Y).mean()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cosine", distance.cosine(P, Q)),
        ("l1", distance.cityblock(P, Q)),
        ("l2", distance.euclidean(P, Q)),
        ("kl", stats.entropy(P, Q)),
        ("jensen-shannon", distance.jensenshannon(P, Q) ** 2),
        ("renyi", np.log(sum(p**0.99 * q**0.01 for p, q in zip(P, Q, strict=True))) / -0.01),
        ("bhattacharyya", -np.log(0.05**0.5 + 2 * 0.06**0.5)),
    ],
)
def test_distances_between_two_distributions(name, expected):
    assert measure(name, P, Q) == pytest.approx(expected)
    assert measure(name, 30 * P, sparse.csr_array([7 * Q]), counts=True) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("entropy", stats.entropy(Q)),
        ("renyi-entropy", 100 * np.log(0.1**0.99 + 0.2**0.99 + 0.3**0.99 + 0.4**0.99)),
        ("simpson", 0.7),
        ("mean", DRAWS.mean()),
        ("variance", DRAWS.var()),
        ("skewness", stats.skew(DRAWS)),
        ("kurtosis", stats.kurtosis(DRAWS, fisher=False)),
    ],
)
def test_statistics_of_one_distribution(name, expected):
    assert measure(name, Q) == pytest.approx(float(expected))
    assert np.isfinite([measure(name, [1, 0]), measure(name, [1, 1]), measure(name, [0, 0])]).all()


def test_renyi_at_one_half_is_twice_bhattacharyya():
    assert renyi(P[None], Q[None], 0.5) == pytest.approx(2 * bhattacharyya(P[None], Q[None]))


def test_distances_between_clouds():
    median, extent = np.median(distance.pdist(np.vstack([X, Y]))), np.ptp(np.vstack([X, Y]))
    moments = [
        X.mean(0) - Y.mean(0),
        *(stats.moment(X, k) - stats.moment(Y, k) for k in range(2, 6)),
    ]
    expected = {
        "wasserstein-1": matching(1),
        "wasserstein-2": matching(2),
        "coral": ((np.cov(X.T) - np.cov(Y.T)) ** 2).sum() / 36,
        "cmd": sum(np.linalg.norm(gap) / extent**k for k, gap in enumerate(moments, start=1)),
        "mmd-gaussian": squared_mmd(lambda a, b: rbf_kernel(a, b, gamma=0.5 / median**2)),
        "mmd-laplacian": squared_mmd(lambda a, b: np.exp(-distance.cdist(a, b) / median)),
    }
    assert {name: measure(name, X, Y) for name in expected} == pytest.approx(expected)
    a, b = X[:, :1], Y[:7, :1]
    assert measure("mmd-energy", a, b) == pytest.approx(
        stats.energy_distance(a[:, 0], b[:, 0]) ** 2
    )
    # At the thesis's width only a point's match with itself is left.
    assert measure("mmd-gaussian", X, Y, width=0.05) == pytest.approx(2 / 12, abs=1e-3)
    assert measure("wasserstein-2", X[0], Y[0]) == pytest.approx(distance.euclidean(X[0], Y[0]))


def test_levels_by_hand():
    target, source = [[4, 0], [0, 2]], [[1, 0], [3, 0], [0, 4]]
    found = {level: measure("l1", target, source, level=level, counts=True) for level in LEVELS}
    assert found["domain-domain"] == pytest.approx(2 * (4 / 6 - 1 / 2))  # summed, then normalised
    assert found["instance-domain"] == pytest.approx((2 / 3 + 2 / 3 + 4 / 3) / 3)
    assert found["instance-instance"] == pytest.approx(1)
    assert measure("l1", target, source) == pytest.approx(2 / 3 + 1 / 3)  # embeddings are averaged


def test_larger_centroids_lie_nearer_to_the_domain():
    target, source = RNG.normal(size=(2, 400, 5))
    found = [
        measure("l2", target, source, level="centroid-domain", source_size=n) for n in (1, 16, 200)
    ]
    assert found == sorted(found, reverse=True)
    assert found[0] == pytest.approx(
        measure("l2", target, source, level="instance-domain"), rel=0.2
    )


counts = arrays(int, st.tuples(st.integers(1, 6), st.just(3)), elements=st.integers(0, 3))


@pytest.mark.parametrize("name", DISTANCES)
@given(first=counts, second=counts)
def test_properties(name, first, second):
    for level in levels_of(name):
        found = measure(name, first, second, level=level, counts=True, subsets=2)
        assert 0 <= found < np.inf
        assert measure(name, first, first, level=level, counts=True) == 0
        if name not in ("kl", "renyi") and level in ("domain-domain", "instance-instance"):
            assert found == pytest.approx(
                measure(name, second, first, level=level, counts=True), abs=1e-7
            )


@pytest.mark.parametrize("name", DISTANCES)
def test_the_formulas_themselves_give_zero_for_the_same_points_in_another_order(name):
    points = np.abs(X)
    assert measure(name, points, points[::-1]) == pytest.approx(0, abs=1e-7)
    assert measure(name, np.ones((3, 2)), np.ones((2, 2))) == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("name", ["cosine", "l1", "kl", "jensen-shannon", "renyi", "bhattacharyya"])
def test_disjoint_supports_rank_last(name):
    sources = ([0, 0, 5], [0, 0, 0], [1e-4, 0, 5])
    disjoint, empty, barely = (measure(name, [3, 1, 0], source, counts=True) for source in sources)
    assert barely < disjoint == pytest.approx(empty)


@pytest.mark.parametrize(
    ("arguments", "options", "reason"),
    [
        (("renyi", X, Y), {}, "cannot be negative"),
        (("renyi", X, Y), {"counts": False}, "needs probabilities"),
        (("wasserstein-1", X, Y), {"level": "domain-domain"}, "only restates l2"),
        (("coral", X, Y), {"level": "instance-domain"}, "single point"),
        (("entropy", P), {"level": "instance-instance"}, "takes no level"),
        (("l2", P), {}, "takes two arrays"),
        (("l2", P, X), {}, "4 columns"),
        (("l2", P, [np.nan] * 4), {}, "finite"),
    ],
)
def test_nonsense_is_refused_with_the_reason(arguments, options, reason):
    with pytest.raises(HeadstartError, match=reason):
        measure(*arguments, **options)


@pytest.mark.parametrize(
    "name", ["mmd-gaussian", "wasserstein-1", "coral", "cmd", "jensen-shannon"]
)
@pytest.mark.slow
def test_25000_documents_a_side_over_7000_terms_take_well_under_2_gb(name):
    sides = [
        sparse.random_array((25_000, 7000), density=0.002, random_state=n, format="csr")
        for n in (0, 1)
    ]
    tracemalloc.start()
    try:
        assert measure(name, *sides, level="instance-instance", counts=True) > 0
        assert tracemalloc.get_traced_memory()[1] < 1e9
    finally:
        tracemalloc.stop()
