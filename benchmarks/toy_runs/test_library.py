"""The built-in library fits only its own encoder, so these use the real one."""

import toy

SMALL = {"TRAIN_ROWS": 8, "TEST_ROWS": 8}


def test_library_gains(bench):
    data = bench.data("mixed/sms_spam")
    bench.run("library_gains", "--data", data, "--seeds", 1, TARGETS=["mixed/sms_spam"], **SMALL)
    row = toy.read_csv(bench.folder / "results" / "library_gains.csv")[-1]
    assert row["target"] == "sms_spam" and float(row["ensemble"]) > 0


def test_library_speed(bench):
    bench.shrink("library_gains", **SMALL)
    data = bench.data("topics/humaid")
    bench.run("library_speed", "--data", data, "--repeats", 1, MANY_SOURCES=4, FEW_SOURCES=2)
    assert bench.result("library")["4_sources_against_2"]["ratio"] > 0
    assert bench.result("library")["search_of_4_sources_against_2"]["ratio"] > 0


def test_ranker_grids(bench):
    data, sizes = bench.data("mixed/sms_spam"), {"FEW_ROWS": 8, "TEST_ROWS": 8}
    bench.run("ranker_grids", "library", "--data", data, TARGETS=["sms_spam"], **sizes)
    rows = toy.read_csv(bench.folder / "few_shot" / "predictors.csv")
    assert {row["target_rows"] for row in rows if row["grid"] == "library"} == {"8"}


def test_shortlist_size(bench, capsys):
    bench.run("shortlist_size", POOLS=["mixed"], SIZES=(0, 16))
    table = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()]
    regrets = {row[0]: list(map(float, row[1:])) for row in table if row[0].isdecimal()}
    assert list(regrets) == ["0", "16"]
    assert all(first >= third >= 0 for first, third in regrets.values())
