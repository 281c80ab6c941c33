"""A trained scikit-learn model as a program, with the accuracy that quantisation leaves it."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from orpheus.errors import InputError
from orpheus.program.builder import Builder
from orpheus.program.compiler import Compilation, compile_program
from orpheus.program.quantisation import Forest, Network, read_model
from orpheus.program.source import Program
from orpheus.program.trial import throwaway_keys

#: The widths to choose from, and the agreement with the model that is enough.
_BITS = range(4, 13)
_SAME_CLASS, _SAME_NUMBER = 0.99, 0.999
#: Fewer samples cannot show that a narrow width is enough.
_MIN_SAMPLES, _SAFE_BITS = 100, range(8, 13)


@dataclass(frozen=True)
class QuantisedModel:
    """A model on integers. `predict` gives in the clear just what its program gives encrypted."""

    name: str
    bits: int
    #: A feature is sent as round((x − offset) / step), from 0 to 2^bits − 1.
    offsets: NDArray[np.float64] = field(repr=False)
    steps: NDArray[np.float64] = field(repr=False)
    #: None for a regressor.
    classes: NDArray[Any] | None = field(repr=False)
    scorer: Network | Forest = field(repr=False)
    #: The steps of a pipeline before its model. The client runs them in the clear.
    preprocessing: Any = field(default=None, repr=False)
    #: On the samples: the share of right classes, or R² for a regressor. Agreement takes the
    #: model's own predictions as the truth, and the accuracies need the labels.
    agreement: float = 0.0
    accuracy: float | None = None
    float_accuracy: float | None = None

    def encode(self, samples: ArrayLike) -> list[dict[str, list[int]]]:
        """The inputs of a run for each sample. A feature past the calibrated range is clipped."""
        return [{"features": row} for row in self._integers(samples).tolist()]

    def decode(self, runs: list[dict[str, Any]]) -> Any:
        """The predictions, from each run's decrypted outputs."""
        return self._meaning(np.array([run["prediction"] for run in runs]))

    def predict(self, samples: ArrayLike) -> Any:
        return self._meaning(self._outputs(self._integers(samples)))

    def score(self, samples: ArrayLike, labels: ArrayLike) -> float:
        return _score(labels, self.predict(samples), self.classes is not None)

    def program(self) -> Program:
        b = Builder(self.name)
        features = b.integer("features", 0, 2**self.bits - 1, shape=len(self.steps))
        b.output("prediction", self._outputs(features[None])[0])
        return b.build()

    def to_json(self) -> dict[str, Any]:
        """Its figures, and what a client needs to encode and decode."""
        meaning = (
            {"scale": self.scorer.scale}
            if self.classes is None
            else {"classes": self.classes.tolist()}
        )
        return {
            **{
                key: getattr(self, key)
                for key in ("bits", "agreement", "accuracy", "float_accuracy")
            },
            "offsets": self.offsets.tolist(),
            "steps": self.steps.tolist(),
            **meaning,
        }

    def __str__(self) -> str:
        measure = "R²" if self.classes is None else "accuracy"
        text = f"{self.name} at {self.bits} bits: agreement {self.agreement:.3f}"
        if self.accuracy is None:
            return text
        return (
            f"{text}, {measure} {self.accuracy:.3f} ({self.float_accuracy:.3f} in floating point)"
        )

    def _integers(self, samples: ArrayLike) -> NDArray[np.int64]:
        features = _features(self.preprocessing, samples)
        if features.shape[1] != len(self.steps):
            raise InputError(f"a sample has {len(self.steps)} features, not {features.shape[1]}")
        return _rounded(features, self.offsets, self.steps, self.bits)

    def _outputs(self, features: Any) -> Any:
        """The same NumPy calls serve clear and encrypted features."""
        if self.classes is not None:
            return self.scorer.classify(features)
        scores = self.scorer.scores(features)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _meaning(self, outputs: Any) -> Any:
        if self.classes is None:
            return np.asarray(outputs, dtype=float) * self.scorer.scale
        return self.classes[np.asarray(outputs, dtype=int)]


@dataclass(frozen=True)
class CompiledModel:
    quantised: QuantisedModel
    compilation: Compilation = field(repr=False)

    def predict(self, samples: ArrayLike, *, threads: int | None = None) -> Any:
        """Under encryption, with throwaway keys."""
        runs = self.quantised.encode(samples)
        with throwaway_keys(self.compilation.compiled, threads) as (client, server, _, folder):
            client.encrypt(runs, folder / "inputs")
            server.evaluate(folder / "inputs", folder / "results")
            return self.quantised.decode(client.decrypt(folder / "results"))

    def to_json(self) -> dict[str, Any]:
        return self.compilation.to_json() | {"model": self.quantised.to_json()}

    def __str__(self) -> str:
        rotations, ms = self.compilation.compiled.rotations, self.compilation.predicted_ms
        return f"{self.quantised}. {rotations:,} rotations, {ms:,.0f} ms"


def compile_model(
    model: Any,
    samples: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    bits: int | None = None,
    **options: Any,
) -> CompiledModel:
    """As `quantise_model`, and then `compile_program` with the other options."""
    quantised = quantise_model(model, samples, labels, bits=bits)
    return CompiledModel(quantised, compile_program(quantised.program(), **options))


def quantise_model(
    model: Any, samples: ArrayLike, labels: ArrayLike | None = None, *, bits: int | None = None
) -> QuantisedModel:
    """The samples give the range of each feature and activation, and are what it is scored on.

    `bits` is the width of features, weights, activations and leaves. By default it is the least at
    which 99 % of the samples keep their class, or a regressor keeps an R² of 0.999 with itself.
    """
    if bits is not None and (not isinstance(bits, int | np.integer) or not 2 <= bits <= 16):
        raise InputError(f"bits is a whole number from 2 to 16, not {bits!r}")
    model, preprocessing = getattr(model, "best_estimator_", model), None
    if hasattr(model, "steps"):
        model, preprocessing = model[-1], model[:-1] if len(model) > 1 else None
    model = getattr(model, "best_estimator_", model)
    read = read_model(model)
    features = _features(preprocessing, samples)
    try:
        # The model checks the names of a data frame's columns.
        given = samples if preprocessing is None else preprocessing.transform(samples)
        truth = model.predict(given if np.ndim(given) == 2 else features)
    except ValueError as error:
        raise InputError(f"the model does not take these samples: {error}") from None
    if labels is not None and np.size(labels) != truth.size:
        raise InputError(f"there are {len(truth)} samples: give a label for each")
    classes = getattr(model, "classes_", None)
    exact = read(features, truth)

    def at(width: int) -> QuantisedModel:
        offsets, spans = features.min(0), np.ptp(features, axis=0)
        # Small integers stay as they are.
        is_kept = (spans < 2**width) & (features % 1 == 0).all(0) | (spans == 0)
        steps = np.where(is_kept, 1, spans / (2**width - 1))
        scorer = exact.quantised(offsets, steps, width, _rounded(features, offsets, steps, width))
        name = type(model).__name__
        own = QuantisedModel(name, width, offsets, steps, classes, scorer, preprocessing)
        return replace(own, agreement=own.score(samples, truth))

    tried = []
    for width in [int(bits)] if bits else _BITS if len(features) >= _MIN_SAMPLES else _SAFE_BITS:
        tried.append(at(width))
        if tried[-1].agreement >= (_SAME_NUMBER if classes is None else _SAME_CLASS):
            break
    best = max(tried, key=lambda each: each.agreement)
    if labels is None:
        return best
    before = _score(labels, truth, classes is not None)
    return replace(best, accuracy=best.score(samples, labels), float_accuracy=before)


def _features(preprocessing: Any, samples: ArrayLike) -> NDArray[np.float64]:
    is_one = np.ndim(samples) == 1 and np.asarray(samples).dtype.kind in "biuf"
    rows: Any = [samples] if is_one else samples
    try:
        rows = rows if preprocessing is None else preprocessing.transform(rows)
        features = np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"the model does not take these samples: {error}") from None
    if features.ndim != 2 or not features.size or not np.isfinite(features).all():
        raise InputError("give the samples as rows of finite numbers, with none missing")
    return features


def _rounded(features: Any, offsets: Any, steps: Any, bits: int) -> NDArray[np.int64]:
    return np.clip(np.rint((features - offsets) / steps), 0, 2**bits - 1).astype(np.int64)  # type: ignore[no-any-return]


def _score(truth: ArrayLike, predicted: NDArray[Any], is_classifier: bool) -> float:
    truth = np.reshape(truth, predicted.shape)
    if is_classifier:
        return float(np.mean(truth == predicted))
    error, spread = (float(np.square(truth - x).sum()) for x in (predicted, truth.mean(0)))
    return 1 - error / spread if spread else float(error < 1e-12)
