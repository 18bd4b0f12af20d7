import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from optpolicy.inference.scores.folds import draw_folds, fold_units


@given(st.integers(0, 10**6), st.integers(1, 6))
def test_units_stay_whole_and_each_arm_is_spread_evenly(seed, size):
    rng = np.random.default_rng(seed)
    arm_of_unit = rng.permutation(np.repeat([0, 1, 2], [41, 17, 3]))
    units = np.repeat(np.arange(61), size)
    folds = draw_folds(arm_of_unit[units], units, 5, rng).reshape(61, size)
    assert np.all(folds == folds[:, :1])
    for arm in range(3):
        assert np.ptp(np.bincount(folds[arm_of_unit == arm, 0], minlength=5)) <= 1


def test_only_a_cluster_with_a_label_of_its_own_and_several_arms_is_split():
    clusters, arms = np.arange(9) // 3, np.array([0, 1, 0, 1, 1, 1, 0, 1, 1])
    labels = np.column_stack([clusters == 0, clusters == 1, np.arange(9) > 4]).astype(float)
    units = fold_units(labels, arms, clusters)
    assert np.bincount(units)[units].tolist() == [1] * 3 + [3] * 6
