"""A model's program gives its quantised predictions, and those are close to scikit-learn's."""

import numpy as np
import pytest
from sklearn import datasets, ensemble, linear_model, svm, tree
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from orpheus.errors import InputError
from orpheus.program import compile_model, quantise_model

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, KINDS = datasets.load_iris(return_X_y=True)
LABELS = {
    "names": np.array(["setosa", "versicolor", "virginica"])[KINDS],
    "two": KINDS == 2,
    "number": X @ [30, -20, 10, 5] + 1000 + 8 * X[:, 0] * X[:, 3],
    "numbers": np.c_[X[:, 0] * X[:, 1], -X[:, 2]],
}
SMALL = {"n_estimators": 4, "max_depth": 3, "random_state": 0}
NETWORK = {"hidden_layer_sizes": (4,), "solver": "lbfgs", "max_iter": 60, "random_state": 1}


def scaled(model):
    return make_pipeline(StandardScaler(), model)


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (linear_model.LogisticRegression(), "names"),
        (scaled(linear_model.LogisticRegression()), "two"),
        (linear_model.RidgeClassifier(), "two"),
        (svm.LinearSVC(), "names"),
        (svm.SVC(kernel="linear"), "two"),
        (LinearDiscriminantAnalysis(), "names"),
        (linear_model.LinearRegression(), "number"),
        (linear_model.Ridge(), "numbers"),
        (tree.DecisionTreeClassifier(random_state=0), "names"),
        (tree.DecisionTreeRegressor(max_depth=3), "numbers"),
        (ensemble.RandomForestClassifier(**SMALL), "names"),
        (ensemble.RandomForestClassifier(5, random_state=0), "two"),
        (ensemble.ExtraTreesClassifier(**SMALL), "two"),
        (ensemble.RandomForestRegressor(**SMALL), "number"),
        (ensemble.GradientBoostingClassifier(**SMALL), "names"),
        (ensemble.GradientBoostingClassifier(**SMALL), "two"),
        (ensemble.GradientBoostingRegressor(**SMALL), "number"),
        (scaled(MLPClassifier(**NETWORK)), "names"),
        (scaled(MLPClassifier(**NETWORK | {"hidden_layer_sizes": (5, 3)})), "two"),
        (scaled(MLPClassifier(activation="tanh", **NETWORK)), "names"),
        (scaled(MLPClassifier(activation="logistic", **NETWORK)), "two"),
        (scaled(MLPRegressor(activation="identity", **NETWORK)), "number"),
        (scaled(MLPRegressor(**NETWORK)), "numbers"),
    ],
    ids=lambda x: x if isinstance(x, str) else type(x[-1] if hasattr(x, "steps") else x).__name__,
)
def test_a_models_program_gives_its_quantised_predictions(model, labels):
    y = LABELS[labels]
    quantised = quantise_model(model.fit(X, y), X, y)
    predicted, own = quantised.predict(X), model.predict(X)
    if labels in ("names", "two"):
        assert quantised.agreement == np.mean(predicted == own) >= 0.98
        assert quantised.accuracy == np.mean(predicted == y)
        assert quantised.float_accuracy == model.score(X, y)
    else:
        assert np.std(predicted - own) + abs(np.mean(predicted - own)) < 0.05 * np.std(own)
        assert quantised.accuracy == pytest.approx(
            1 - np.mean((predicted - y) ** 2) / y.var(0).mean()
        )
    # Half of these lie outside the samples' range.
    rows = np.r_[X[::3], np.random.default_rng(0).uniform(-1, 9, (50, 4))]
    program = quantised.program()
    runs = [program.evaluate(inputs) for inputs in quantised.encode(rows)]
    assert np.array_equal(quantised.decode(runs), quantised.predict(rows))


def test_small_integers_lose_nothing_in_a_tree():
    pixels, digits = (part[:300] for part in datasets.load_digits(return_X_y=True))
    model = tree.DecisionTreeClassifier(max_depth=5, random_state=0).fit(pixels, digits)
    assert quantise_model(model, pixels, bits=5).agreement == 1
    assert quantise_model(model, pixels, bits=2).agreement < 1
    assert quantise_model(model, pixels[:5]).bits == 8


@pytest.mark.long
def test_the_encrypted_prediction_is_the_quantised_one():
    model = tree.DecisionTreeClassifier(max_depth=2, random_state=0).fit(X, LABELS["names"])
    result = compile_model(model, X, LABELS["names"], bits=4, perr="2^-30", security=80)
    assert result.predict(X[[0, 149]]).tolist() == ["setosa", "virginica"]
    assert result.to_json()["model"]["accuracy"] == result.quantised.accuracy > 0.9
    assert "accuracy 0.9" in str(result)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: quantise_model(linear_model.Ridge(), X), "give a fitted"),
        (lambda: quantise_model(KNeighborsClassifier().fit(X, KINDS), X), "cannot be compiled"),
        (lambda: quantise_model(svm.SVC(kernel="linear").fit(X, KINDS), X), "plain sum"),
        (lambda: quantise_model(linear_model.PoissonRegressor().fit(X, KINDS), X), "plain sum"),
        (lambda: quantise_model(ensemble.AdaBoostRegressor().fit(X, X[:, 0]), X), "Ada"),
        (lambda: quantise_model(ensemble.BaggingClassifier().fit(X, KINDS), X), "Bagging"),
        (lambda: quantise_model(linear_model.Ridge().fit(X, KINDS), X[:, :3]), "these samples"),
        (lambda: quantise_model(linear_model.Ridge().fit(X, KINDS), X * np.nan), "finite"),
        (lambda: quantise_model(linear_model.Ridge().fit(X, KINDS), X, [1]), "a label for each"),
        (lambda: quantise_model(linear_model.Ridge().fit(X, KINDS), X, bits=10**9), "2 to 16"),
    ],
)
def test_what_cannot_be_quantised_is_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
