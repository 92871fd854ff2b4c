"""Les modèles en concurrence."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier


def variables(dossiers):
    return pd.DataFrame(
        {
            "age": dossiers.age,
            "revenu": np.log(dossiers.income),
            "anciennete": dossiers.years_employed,
            "effort": dossiers.loan_amount / dossiers.income,
            "utilisation": dossiers.card_utilisation,
            "retards": dossiers.late_payments,
            "locataire": dossiers.housing.eq("rent").astype(int),
        }
    )


def candidats(graine):
    etapes = {
        "logistique": LogisticRegression(C=0.5, random_state=graine),
        "arbre": DecisionTreeClassifier(max_depth=2, random_state=graine),
    }
    return {
        nom: Pipeline([("var", FunctionTransformer(variables)), ("ech", StandardScaler()), ("clf", etape)])
        for nom, etape in etapes.items()
    }
