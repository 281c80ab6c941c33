"""A linear classifier of scikit-learn's handwritten digits, on an encrypted image.

orpheus program compile examples/programs/digits.py --output digits.json
orpheus program run digits.json --input pixels=0,0,1,2,...
"""

from functools import cache

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

from orpheus.program import Builder, program, where

TRAINING_IMAGES, MAX_WEIGHT = 1400, 3


def images():
    """Each image's 64 pixels from 0 to 3, and its digit."""
    pixels, labels = load_digits(return_X_y=True)
    return np.minimum(pixels // 4, 3).astype(int), labels


@cache
def model():
    """Integer weights and biases."""
    pixels, labels = (part[:TRAINING_IMAGES] for part in images())
    fit = LogisticRegression(C=0.05, max_iter=2000).fit(pixels, labels)
    scale = MAX_WEIGHT / np.quantile(np.abs(fit.coef_), 0.99)
    weights = np.clip(np.rint(fit.coef_ * scale), -MAX_WEIGHT, MAX_WEIGHT)
    return weights.astype(int), np.rint(fit.intercept_ * scale).astype(int)


@program
def digits(b: Builder) -> None:
    weights, biases = model()
    scores = weights @ b.integer("pixels", 0, 3, shape=64) + biases
    best, digit = scores[0], 0
    for other, score in enumerate(scores[1:], 1):
        wins = score > best
        best, digit = where(wins, score, best), where(wins, other, digit)
    b.output("digit", digit)
