"""How well probabilities rank, how true they are, and what a threshold on them costs."""

from sklearn.metrics import brier_score_loss, confusion_matrix, roc_auc_score


def evaluate(labels, probabilities, threshold, costs):
    _, fp, fn, tp = confusion_matrix(labels, probabilities > threshold).ravel().tolist()
    return {
        "auc": round(roc_auc_score(labels, probabilities), 6),
        "brier": round(brier_score_loss(labels, probabilities), 6),
        "flagged": tp + fp,
        "recall": round(tp / (tp + fn), 6),
        "fp": fp,
        "cost": fp * costs["false_positive"] + fn * costs["false_negative"],
    }
