"""Lexicase selection's exact chances, by trying every order of the cases."""

import itertools

import numpy as np


def chances(errors, epsilons):
    models, cases = errors.shape
    orders = list(itertools.permutations(range(cases)))
    total = np.zeros(models)
    for order in orders:
        left = list(range(models))
        for case in order:
            least = min(errors[model, case] for model in left)
            left = [model for model in left if errors[model, case] <= least + epsilons[case]]
        total[left] += 1 / len(left)
    return total / len(orders)


def median_absolute_deviations(errors):
    defined = np.array([row for row in errors if np.isfinite(row).all()])
    return [np.median(abs(case - np.median(case))) for case in defined.T]
