import numpy as np
import pytest
import triage


def test_threshold_follows_the_costs():
    assert triage.threshold({"false_positive": 1, "false_negative": 1}) == pytest.approx(0.5)
    assert triage.threshold({"false_positive": 1, "false_negative": 9}) == pytest.approx(0.1)


def test_a_probability_at_the_threshold_is_not_referred():
    costs = {"false_positive": 1, "false_negative": 3}
    assert list(triage.refer(np.array([0.1, 0.25, 0.3]), costs)) == [False, False, True]
