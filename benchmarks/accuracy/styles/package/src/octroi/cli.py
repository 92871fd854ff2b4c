"""Entraîne les candidats, garde le meilleur en validation et écrit les rapports."""

import argparse
import json
import logging
from pathlib import Path

from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score

from .donnees import Reglages, charger, decouper
from .modeles import candidats


def mesurer(y, p, reglages):
    refus = p > reglages.seuil
    faux_refus, manques = int((refus & (y == 0)).sum()), int((~refus & (y == 1)).sum())
    cout = faux_refus * reglages.couts["false_positive"] + manques * reglages.couts["false_negative"]
    return {
        "roc_auc": roc_auc_score(y, p),
        "pr_auc": average_precision_score(y, p),
        "brier": brier_score_loss(y, p),
        "flagged": int(refus.sum()),
        "recall": float(refus[y == 1].mean()),
        "false_positives": faux_refus,
        "cost": cout / len(y),
    }


def lancer():
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    options = argparse.ArgumentParser()
    options.add_argument("--config", default="config.yaml")
    reglages = Reglages.lire(options.parse_args().config)
    table = charger(reglages)
    lots = decouper(table, reglages.graine)
    X, y = table.drop(columns=["id", "default"]), table["default"]
    appris = lots == "train"
    plis = StratifiedKFold(3, shuffle=True, random_state=reglages.graine)

    bilan, probas = {}, {}
    for nom, modele in candidats(reglages.graine).items():
        logging.info("Entraînement : %s", nom)
        croise = cross_val_score(modele, X[appris], y[appris], cv=plis, scoring="roc_auc")
        p = probas[nom] = modele.fit(X[appris], y[appris]).predict_proba(X)[:, 1]
        bilan[nom] = {
            "cv_roc_auc_mean": croise.mean(),
            "valid": mesurer(y[lots == "valid"], p[lots == "valid"], reglages),
            "test": mesurer(y[lots == "test"], p[lots == "test"], reglages),
        }
    retenu = max(bilan, key=lambda nom: bilan[nom]["valid"]["roc_auc"])

    rapports = Path("reports")
    rapports.mkdir(exist_ok=True)
    resume = {"selected_model": retenu, "selected_threshold": reglages.seuil, "models": bilan}
    (rapports / "metrics.json").write_text(json.dumps(resume, indent=1), encoding="utf-8")
    sortie = table[["id"]].assign(split=lots, proba=probas[retenu])
    sortie.to_csv(rapports / "predictions.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
