# Réglages du projet
run:
  seed: 7
data:
  path: data/brut/portefeuille.csv
  sha256: "DATA_HASH"
split_sha256: "SPLIT_HASH"
costs: {false_positive: 600, false_negative: 4500}
threshold: 0.11765
