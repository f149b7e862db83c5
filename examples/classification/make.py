"""Writes the example tables: two models' cross-validated predictions on data that scikit-learn bundles."""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

HERE = Path(__file__).parent
LOGISTIC = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def held_out_probabilities(model, features, truth):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return cross_val_predict(model, features, truth, cv=folds, method="predict_proba")


def breast_cancer():
    data = load_breast_cancer()
    malignant = 1 - data.target
    models = {"logistic": LOGISTIC, "tree": DecisionTreeClassifier(min_samples_leaf=10, random_state=0)}
    table = {"id": np.arange(len(malignant)), "malignant": malignant}
    for name, model in models.items():
        table[name] = held_out_probabilities(model, data.data, malignant)[:, 1].round(6)
    texture = data.data[:, list(data.feature_names).index("mean texture")]
    table["texture"] = np.where(texture > np.median(texture), "coarse", "fine")
    pl.DataFrame(table).write_csv(HERE / "breast_cancer.csv", float_scientific=False)


def digits():
    """A third of the rows, to four places, keeps the file small."""
    pixels, digit = load_digits(return_X_y=True)
    table = {"id": np.arange(len(digit)), "digit": digit}
    for name, model, features in (("logistic", LOGISTIC, pixels), ("bayes", MultinomialNB(), pixels / 16)):
        probabilities = held_out_probabilities(model, features, digit).round(4)
        table |= {f"{name}_{label}": column for label, column in enumerate(probabilities.T)}
    pl.DataFrame(table).gather_every(3).write_csv(HERE / "digits.csv", float_scientific=False)


if __name__ == "__main__":
    breast_cancer()
    digits()
