"""The built-in library fits only its own encoder, so these use the real one."""

import toy


def test_library_speed(bench):
    data = bench.data("topics/humaid")
    bench.run(
        "speed.library",
        "--data",
        data,
        "--repeats",
        1,
        MANY_SOURCES=4,
        FEW_SOURCES=2,
        TARGET_ROWS=8,
    )
    assert bench.result("library")["4_sources_against_2"]["ratio"] > 0
    assert bench.result("library")["search_of_4_sources_against_2"]["ratio"] > 0


def test_ranker_grids(bench):
    data, sizes = bench.data("mixed/sms_spam"), {"FEW_ROWS": 8, "TEST_ROWS": 8}
    bench.run(
        "ranking.ranker_grids", "library-adapters", "--data", data, TARGETS=["sms_spam"], **sizes
    )
    rows = toy.read_csv(bench.folder / "ranking" / "scores" / "predictors.csv")
    assert {row["target_rows"] for row in rows if row["grid"] == "library-adapters"} == {"8"}
