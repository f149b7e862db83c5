"""scikit-learn's classification functions, with their signatures and conventions, on assay's engine."""

from assay.compat.sklearn.agreement import (
    accuracy_score,
    balanced_accuracy_score,
    cohen_kappa_score,
    confusion_matrix,
    matthews_corrcoef,
    multilabel_confusion_matrix,
)
from assay.compat.sklearn.areas import average_precision_score, roc_auc_score
from assay.compat.sklearn.arguments import UndefinedMetricWarning
from assay.compat.sklearn.curves import auc, det_curve, precision_recall_curve, roc_curve
from assay.compat.sklearn.rates import (
    f1_score,
    fbeta_score,
    jaccard_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)
from assay.compat.sklearn.report import classification_report
from assay.compat.sklearn.rows import brier_score_loss, log_loss, top_k_accuracy_score

__all__ = [
    "UndefinedMetricWarning",
    "accuracy_score",
    "auc",
    "average_precision_score",
    "balanced_accuracy_score",
    "brier_score_loss",
    "classification_report",
    "cohen_kappa_score",
    "confusion_matrix",
    "det_curve",
    "f1_score",
    "fbeta_score",
    "jaccard_score",
    "log_loss",
    "matthews_corrcoef",
    "multilabel_confusion_matrix",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "top_k_accuracy_score",
]
