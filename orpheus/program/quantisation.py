"""scikit-learn's models as networks and forests, first in floating point and then on integers.

A linear model is a network of one layer, and a tree a forest of one. A classifier of two classes
has one score, whose sign is the class.
"""

import functools
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from orpheus.errors import InputError
from orpheus.program.arrays import is_encrypted
from orpheus.program.functions import join, split, table, where

_KINDS = (
    "a fitted linear model, decision tree, random forest, extra trees, gradient boosting or "
    "multi-layer perceptron of scikit-learn"
)
#: Each activation, and the input beyond which it is as good as constant.
_ACTIVATIONS: dict[str, tuple[Callable[[Any], Any], float]] = {
    "relu": (lambda x: np.maximum(x, 0), np.inf),
    "identity": (lambda x: x, np.inf),
    "tanh": (np.tanh, 4),
    "logistic": (lambda x: (1 + np.tanh(x / 2)) / 2, 8),
}
#: A bias has at most so many bits, even where the weights beside it vanish.
_BIAS_BITS = 40


class _Scorer:
    def scores(self, features: Any) -> Any:
        raise NotImplementedError

    def classify(self, features: Any) -> Any:
        scores = self.scores(features)
        return (scores[:, 0] > 0).astype(int) if scores.shape[1] == 1 else scores.argmax(1)


class Layer(NamedTuple):
    weights: Any
    biases: Any
    #: On integers, a hidden layer shifts each sum, clips it, and may look it up in a table.
    shifts: Any = None
    ends: tuple[int, int] = (0, 0)
    entries: Any = None


@dataclass(frozen=True)
class Network(_Scorer):
    layers: list[Layer]
    activation: str = "identity"
    #: What one unit of a score stands for.
    scale: float = 1.0

    def scores(self, features: Any) -> Any:
        for layer in self.layers[:-1]:
            features = self._hidden(layer, features)
        return features @ self.layers[-1].weights + self.layers[-1].biases

    def quantised(self, offsets: Any, steps: Any, bits: int, samples: Any) -> "Network":
        layers, top = [], 2**bits - 1
        function, reach = _ACTIVATIONS[self.activation]
        for layer in self.layers:
            weights, biases = layer.weights * steps[:, None], layer.biases + offsets @ layer.weights
            units = np.maximum(np.abs(weights).max(0) / (top // 2), np.abs(biases) / 2**_BIAS_BITS)
            if layer is self.layers[-1]:
                # Scores are compared, so they share a unit.
                units = np.full_like(units, units.max())
            units = np.where(units > 0, units, 1)
            rounded = np.rint(weights / units).astype(np.int64)
            # The bias takes up what rounding the weights adds on average.
            biases = biases / units + samples.mean(0) @ (weights / units - rounded)
            layers.append(Layer(rounded, np.rint(biases).astype(np.int64)))
            if layer is self.layers[-1]:
                break
            sums, is_relu = samples @ rounded + layers[-1].biases, self.activation == "relu"
            if np.isinf(reach):
                largest = (sums if is_relu else np.abs(sums)).max(0)
                shifts = np.ceil(np.log2(np.maximum(largest / top, 1))).astype(np.int64)
                steps, entries = units * 2.0**shifts, None
            else:
                shifts = np.ceil(np.log2(np.maximum(reach / units / (2 * top), 1))).astype(np.int64)
                inputs = np.arange(-2 * top, 2 * top + 1) * (units * 2.0**shifts)[:, None]
                entries = np.rint(function(inputs) * top).astype(np.int64)
                steps = np.full_like(units, 1 / top)
            most = top if entries is None else 2 * top
            # Half a step more makes the shift round to the nearest.
            biases = layers[-1].biases + (1 << shifts >> 1)
            layers[-1] = Layer(rounded, biases, shifts, (0 if is_relu else -most, most), entries)
            samples, offsets = self._hidden(layers[-1], samples), np.zeros_like(units)
        return replace(self, layers=layers, scale=float(units[0]))

    def _hidden(self, layer: Layer, features: Any) -> Any:
        sums = features @ layer.weights + layer.biases
        if layer.shifts is None:
            return _ACTIVATIONS[self.activation][0](sums)
        clipped = np.clip(sums >> layer.shifts, *layer.ends)
        if layer.entries is None:
            return clipped
        index = np.arange(len(layer.entries)), clipped - layer.ends[0]
        return table(layer.entries, *index) if is_encrypted(clipped) else layer.entries[index]


class Tree(NamedTuple):
    """A sample goes left if its feature is at most the threshold. A leaf's children are −1."""

    left: Any
    right: Any
    features: Any
    thresholds: Any
    values: Any

    def leaves(self, samples: Any) -> Any:
        """The values of each sample's leaf."""
        if is_encrypted(samples):
            return np.stack([self._chosen(sample) for sample in samples])
        nodes, rows = np.zeros(len(samples), int), np.arange(len(samples))
        while (is_inner := self.left[nodes] >= 0).any():
            goes_left = samples[rows, self.features[nodes] * is_inner] <= self.thresholds[nodes]
            children = np.where(goes_left, self.left[nodes], self.right[nodes])
            nodes = np.where(is_inner, children, nodes)
        return self.values[nodes]

    def _chosen(self, sample: Any) -> Any:
        """A bit at a time, which takes no bootstrap beyond the comparisons."""
        least = self.values[self.left < 0].min(0)
        width = max(int((self.values[self.left < 0] - least).max()).bit_length(), 1)
        words: dict[int, Any] = {}
        # Children come after their parent.
        for node in reversed(range(len(self.left))):
            if self.left[node] < 0:
                words[node] = split(self.values[node] - least, width)
            else:
                goes_left = sample[self.features[node]] <= self.thresholds[node]
                words[node] = where(
                    goes_left, words.pop(self.left[node]), words.pop(self.right[node])
                )
        return join(words[0]) + least


@dataclass(frozen=True)
class Forest(_Scorer):
    trees: list[Tree]
    biases: Any
    #: Whether the one tree's leaves hold classes, and no scores.
    holds_classes: bool = False
    scale: float = 1.0

    def scores(self, features: Any) -> Any:
        return sum(tree.leaves(features) for tree in self.trees) + self.biases

    def classify(self, features: Any) -> Any:
        return self.scores(features)[:, 0] if self.holds_classes else super().classify(features)

    def quantised(self, offsets: Any, steps: Any, bits: int, samples: Any) -> "Forest":
        leaves = [tree.values[tree.left < 0] for tree in self.trees]
        span = max(float(np.ptp(each, axis=0).max()) for each in leaves) or 1.0
        # Pure leaves are votes, which take one bit.
        are_votes = all(np.isin(each - each.min(0), (0, span)).all() for each in leaves)
        unit = 1.0 if self.holds_classes else span if are_votes else span / (2**bits - 1)
        trees, biases = [], self.biases + sum(each.min(0) for each in leaves)
        for tree, own in zip(self.trees, leaves, strict=True):
            at = np.maximum(tree.features, 0)
            thresholds = np.clip((tree.thresholds - offsets[at]) // steps[at], -1, 2**bits).astype(
                int
            )
            values = np.rint((tree.values - own.min(0)) / unit).astype(np.int64)
            trees.append(tree._replace(thresholds=thresholds, values=values))
        return Forest(trees, np.rint(biases / unit).astype(np.int64), self.holds_classes, unit)


def read_model(model: Any) -> Callable[[Any, Any], Network | Forest]:
    """Refuses a model of another kind. The result reads it, given samples and its predictions."""
    # scikit-learn takes a second to load, and only this call needs it.
    from sklearn import ensemble

    forests = (
        *(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
        *(ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
        *(ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor),
    )
    for attribute, reader in _READERS.items():
        # Other ensembles have trees too, and may agree with their sum on the samples by chance.
        if hasattr(model, attribute) and (reader is not _ensemble or isinstance(model, forests)):
            return functools.partial(_checked, reader, model)
    raise InputError(f"this {type(model).__name__} cannot be compiled: give {_KINDS}")


def _checked(reader: Any, model: Any, features: Any, truth: Any) -> Network | Forest:
    """Many models have weights or trees, and predict by them in another way."""
    classes = getattr(model, "classes_", None)
    try:
        found: Network | Forest = reader(model, features)
        rows = features.astype(np.float32) if isinstance(found, Forest) else features
        scores = found.scores(rows)
        if classes is None:
            slack = 1e-4 * np.abs(truth).max()
            is_same = np.allclose(scores, truth.reshape(len(truth), -1), rtol=0, atol=slack)
        else:
            # Rounding may break a tie the other way.
            is_tied = np.diff(
                np.sort(np.c_[scores, 0 * scores] if scores.shape[1] == 1 else scores)
            )
            is_same = truth.ndim == 1 and all(
                (classes[found.classify(rows)] == truth) | (is_tied[:, -1] < 1e-9)
            )
    except (AttributeError, IndexError, KeyError, TypeError, ValueError):
        is_same = False
    if not is_same:
        raise InputError(
            f"this {type(model).__name__} does not predict by a plain sum of its weights or "
            f"trees: give {_KINDS}, with one label a sample"
        )
    return found


def _linear(model: Any, features: Any) -> Network:
    weights = model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_
    weights = np.atleast_2d(weights).T.astype(float)
    return Network([Layer(weights, np.zeros(weights.shape[1]) + model.intercept_)])


def _perceptron(model: Any, features: Any) -> Network:
    pairs = zip(model.coefs_, model.intercepts_, strict=True)
    return Network([Layer(w.astype(float), b.astype(float)) for w, b in pairs], model.activation)


def _tree(model: Any, values: Any) -> Tree:
    own = model.tree_
    return Tree(own.children_left, own.children_right, own.feature, own.threshold, values)


def _single_tree(model: Any, features: Any) -> Forest:
    values, is_classifier = model.tree_.value, hasattr(model, "classes_")
    values = values[:, 0].argmax(1)[:, None] if is_classifier else values[:, :, 0]
    return Forest([_tree(model, values)], np.zeros(values.shape[1], int), is_classifier)


def _ensemble(model: Any, features: Any) -> Forest:
    trees, is_classifier = [], hasattr(model, "classes_")
    if np.ndim(stages := np.array(model.estimators_, dtype=object)) == 2:
        # Boosting: each stage has a tree for each score, and the first guess is what is left.
        for (_, column), tree in np.ndenumerate(stages):
            weights = model.learning_rate * np.eye(stages.shape[1])[column]
            trees.append(_tree(tree, tree.tree_.value[:, 0] * weights))
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            first = (model.decision_function if is_classifier else model.predict)(features[:1])
        return Forest(trees, first.ravel() - Forest(trees, 0).scores(np.float32(features[:1]))[0])
    for tree in stages:
        values = tree.tree_.value[:, 0] if is_classifier else tree.tree_.value[:, :, 0]
        if is_classifier and values.shape[1] == 2:
            values = values[:, 1:] - values[:, :1]
        trees.append(_tree(tree, values / len(stages)))
    return Forest(trees, np.zeros(values.shape[1]))


_READERS = {
    "coefs_": _perceptron,
    "tree_": _single_tree,
    "estimators_": _ensemble,
    "coef_": _linear,
}
