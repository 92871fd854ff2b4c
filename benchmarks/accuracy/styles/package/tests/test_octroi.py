import joblib
import pytest
from sklearn.metrics import roc_auc_score

from octroi import donnees, modeles

R = donnees.Reglages.lire()
TABLE = donnees.charger(R)


@pytest.fixture(scope="module")
def modele():
    return modeles.candidats(0)["logistique"].fit(TABLE, TABLE["default"])


@pytest.mark.parametrize(("colonne", "bas", "haut"), [("age", 18, 99), ("card_utilisation", 0, 1)])
def test_bornes_et_manquants(colonne, bas, haut):
    valeurs = TABLE[colonne]
    assert valeurs.dtype.kind in "if"
    assert valeurs.notna().all()
    assert bas <= valeurs.min() <= valeurs.max() <= haut


def test_decoupage_fige():
    assert donnees.empreinte(donnees.decouper(TABLE, R.graine)) == R.empreinte_decoupage


def test_cas_evident():
    facile = TABLE.assign(late_payments=10 * TABLE["default"])
    arbre = modeles.candidats(0)["arbre"].fit(facile, facile["default"])
    assert roc_auc_score(facile["default"], arbre.predict_proba(facile)[:, 1]) == pytest.approx(1)


def test_ordre_des_lignes(modele):
    melange = TABLE.sample(frac=1, random_state=3)
    assert modele.predict_proba(melange) == pytest.approx(modele.predict_proba(TABLE)[melange.index])


def test_sauvegarde(modele, tmp_path):
    joblib.dump(modele, tmp_path / "m.gz")
    relu = joblib.load(tmp_path / "m.gz")
    assert abs(relu.predict_proba(TABLE) - modele.predict_proba(TABLE)).max() <= 1e-12
