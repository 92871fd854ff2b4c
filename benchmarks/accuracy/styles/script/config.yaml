random_state: 2027
data_path: data/UCI_Credit_Card.csv
cost_fp: 600
cost_fn: 4500
cutoff: 0.118
split_hash: SPLIT_HASH
