"""Lecture, contrôle et découpage des données."""

from dataclasses import dataclass
from hashlib import file_digest, sha256

import numpy as np
import pandas as pd
from yaml import safe_load


class DonneesModifiees(Exception):
    pass


@dataclass(frozen=True)
class Reglages:
    graine: int
    chemin: str
    empreinte: str
    empreinte_decoupage: str
    couts: dict
    seuil: float

    @classmethod
    def lire(cls, fichier="config.yaml"):
        with open(fichier, encoding="utf-8") as flux:
            c = safe_load(flux)
        chemin, empreinte = c["data"]["path"], c["data"]["sha256"]
        return cls(c["run"]["seed"], chemin, empreinte, c["split_sha256"], c["costs"], c["threshold"])


def verifier(reglages):
    with open(reglages.chemin, "rb") as flux:
        if file_digest(flux, "sha256").hexdigest() != reglages.empreinte:
            raise DonneesModifiees(reglages.chemin)


def charger(reglages):
    verifier(reglages)
    return pd.read_csv(reglages.chemin)


def decouper(table, graine):
    """Le lot de chaque dossier, tiré classe par classe."""
    hasard = np.random.default_rng(graine)
    lots = pd.Series("train", index=table.index)
    for _, classe in table.groupby("default"):
        cinquiemes = np.array_split(hasard.permutation(classe.index), 5)
        lots[cinquiemes[0]], lots[cinquiemes[1]] = "valid", "test"
    return lots


def empreinte(lots):
    return sha256("".join(lots).encode()).hexdigest()
