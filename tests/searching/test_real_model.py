from pathlib import Path

import pytest

import headstart

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.real_model
@pytest.mark.slow
def test_the_demo_with_the_default_model(tmp_path):
    test = EXAMPLES / "app_feedback_test.csv"
    found = headstart.search(
        EXAMPLES / "app_feedback.csv", EXAMPLES / "pool", test=test, out=tmp_path / "run", top=1
    )
    assert {entry.source for entry in found.ranking[:2]} == {
        "product_reviews",
        "restaurant_reviews",
    }
    assert found.test_score > 0.6  # chance is 0.5, and 46 rows are few
    assert headstart.predict(tmp_path / "run", test).score == found.test_score
