import pytest


def test_encoding_speed(bench):
    bench.use_tiny_encoders()
    data = bench.data("mixed/sst2", "mixed/trec", "topics/amazon_fdu")
    bench.run("speed.encoding", "--data", data, "--texts", 20, "--repeats", 1)
    assert bench.result("encoding")["lowest_cosine"] == pytest.approx(1, abs=0.01)
    assert bench.result("ranking")["rows"] == 160
    assert len(bench.result("second_target")["later_target_seconds"]) == 3


def test_large_source(bench):
    bench.use_tiny_encoders()
    bench.run("speed.large_source", "--rows", 200)
    assert len(bench.result("large_source")["formats"]) == 6


def test_representation_cost(bench):
    bench.use_tiny_encoders()
    data = bench.data("mixed/sst2", "mixed/trec", "mixed/rte")
    bench.run(
        "speed.representation_cost", "--data", data, "--repeats", 1, TASKS=("sst2", "trec", "rte")
    )
    assert bench.result("representations")["ratio"] > 0


def test_scaling(bench):
    bench.use_tiny_encoders()
    data = bench.data("mixed/snips", "mixed/cola", "mixed/trec", "topics/huffpost")
    bench.run("speed.scaling", "--data", data, LAPS=1)
    assert bench.result("time_by_rows")["ratio"] > 0
    assert len(bench.result("memory_by_sources")["peak_megabytes"]) == 3
    assert len(bench.result("tracking")["grid_seconds"]["off"]) == 2


def test_taskemb_speed(bench):
    bench.use_tiny_encoders()
    bench.run("speed.taskemb", "--data", bench.data("mixed/sst2"), ROWS=20)
    for tuning in ("adapter", "full"):
        assert bench.result("taskemb")[tuning]["largest_relative_difference"] < 1e-3


def test_training_speed(bench, peer_python):
    bench.use_tiny_encoders()
    arguments = ["--data", bench.data("mixed/sst2", "mixed/trec"), "--rows", 20, "--seeds", 1]
    bench.run("speed.training", *arguments, "--peer-python", peer_python)
    figures = bench.result("training")
    assert [len(scores) for scores in figures["scores"].values()] == [2, 2]
    assert len(figures["seconds_on_one_core"]) == 6
