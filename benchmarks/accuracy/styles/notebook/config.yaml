seed: 123
costs:
  fp: 600
  fn: 4.5e+3
threshold: 0.1176
data:
  path: data/credit.csv
split:
  sha256: SPLIT_HASH
lightgbm:
  n_estimators: 40
  num_leaves: 8
  subsample: 0.8
  subsample_freq: 1
