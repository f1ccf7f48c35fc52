from headstart.models.encoding.checkpoint import DEFAULT_MODEL


def test_serving_speed_and_memory(bench):
    bench.use_tiny_encoders()
    data = bench.data("mixed/snips", "mixed/trec", "mixed/atis")
    # The peer's new process would spend half a minute on its imports.
    sizes = {"TRAIN_ROWS": 20, "SINGLE_TEXTS": 2, "PEER_START": "import joblib"}
    bench.run("shipping.serving_speed", "--data", data, "--texts", 20, "--work", "work", **sizes)
    found = bench.result("serving_all-MiniLM-L6-v2")
    assert (found["texts"], set(found["all_texts"]["times_faster"])) == (20, {"float32", "int8"})
    bench.run("shipping.predict_memory", "work/all-MiniLM-L6-v2/float32", ROWS=(5, 50))
    assert set(bench.result("predict_memory")["peak_megabytes"]["xlsx"]) == {"5", "50"}


def test_int8_loss(bench):
    bench.use_tiny_encoders()
    data = bench.data("mixed/sst2")
    bench.run(
        "shipping.int8_loss", "--data", data, "--targets", "sst2", TRAIN_ROWS=30, TEST_ROWS=50
    )
    assert bench.result("int8_loss")["targets"]["sst2"]["changed_share"] < 0.1


def test_check_exports(bench, peer_python):
    bench.use_tiny_encoders()
    cases = [(DEFAULT_MODEL, "default", "adapter")]
    bench.run("shipping.check_exports", "--peer-python", peer_python, CASES=cases)
    found = bench.result("exports")[", ".join(cases[0])]
    assert found["largest_difference"] < 1e-5 < found["without_the_tuned_weights"]
    assert found["onnx_same_labels"] == 1


def test_compare_interval(bench):
    bench.run("upkeep.compare_interval", "--pairs", 5, ROWS=(20,), ROWS_FOR_THE_TRUTH=500)
    assert bench.result("compare_interval")["held_zero"] > 0.8


def test_service_speed(bench):
    bench.use_tiny_encoders()
    data = bench.data("mixed/snips", "mixed/trec", "mixed/atis")
    counts = ("--requests", 40, "--peer-requests", 10)
    bench.run("shipping.service_speed", "--data", data, *counts, TRAIN_ROWS=20, TEXTS=20, WARM_UP=4)
    found = bench.result("service_e5-small-v2")
    assert [peer["lost"] for peer in found["peer"].values()] == [0, 0, 0]
    assert (found["serve"]["requests"], found["serve"]["unlike_predict"]) == (40, 0)
