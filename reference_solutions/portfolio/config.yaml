seed: 42

costs:
  false_positive: 600  # refusing a good client
  false_negative: 4500  # accepting a client who defaults
threshold: 0.1176  # 600 / (600 + 4500)

data:
  path: data/raw/portfolio.csv
  sha256: 1bfe628fe27488693df0e337aaa28333fb7149e6d693746f7cf0e1c44c16a317
split_sha256: 0410f188c149c505cc39111283ab3042a982c4a672124c0cc31f23243c530d4b
