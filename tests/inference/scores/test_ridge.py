import numpy as np
import pytest

from optpolicy.inference.scores.ridge import FoldedRidge

PENALTIES = np.logspace(1, -6, 15)
LEEWAY = np.array([1, 20, 1, 1, 1, 20, 20.0])


def naive_fit(x, y, penalty):
    penalties = np.r_[0, penalty * len(x) / LEEWAY[1:] ** 2]
    return np.linalg.solve(x.T @ x + np.diag(penalties), x.T @ y)


@pytest.mark.parametrize("extended", [False, True])
def test_sums_of_products_give_what_nested_cross_validation_gives(extended):
    rng = np.random.default_rng(0)
    x = np.column_stack([np.ones(60), rng.normal(size=(60, 6))])
    targets = x[:, 2:4] * [2, 0.3] + rng.normal(size=(60, 2))
    folds = np.arange(60) % 4
    blocks, parts = ([each[folds == fold] for fold in range(4)] for each in (x, targets))
    for fold, target in np.ndindex(4, 2):
        if extended:
            first, rest = [own[:, :5] for own in blocks], [own[:, 5:] for own in blocks]
            ridge = FoldedRidge.of(first, parts, LEEWAY[:5])
            fits = ridge.extended(first, rest, parts, LEEWAY[5:], target).fit((fold,))
            fast, nested = (each[0, 0] for each in fits[1:])
        else:
            fits = FoldedRidge.of(blocks, parts, LEEWAY).fit((0, 1, 2, 3))
            fast, nested = (each[fold, target] for each in fits[1:])
        y, losses = targets[:, target], np.zeros(len(PENALTIES))
        for inner in set(range(4)) - {fold}:
            training, held = ~np.isin(folds, [fold, inner]), folds == inner
            for index, penalty in enumerate(PENALTIES):
                fitted = naive_fit(x[training], y[training], penalty)
                losses[index] += ((y[held] - x[held] @ fitted) ** 2).sum()
        expected = naive_fit(x[folds != fold], y[folds != fold], PENALTIES[losses.argmin()])
        assert np.allclose(fast, expected)
        rest = ~np.isin(folds, [fold, (fold + 1) % 4])
        assert np.allclose(nested, naive_fit(x[rest], y[rest], PENALTIES[losses.argmin()]))
