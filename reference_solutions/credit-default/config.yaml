seed: 42

costs:
  false_positive: 600  # refusing a good client
  false_negative: 4500  # accepting a client who defaults
threshold: 0.1176  # 600 / (600 + 4500)

data:
  path: data/raw/UCI_Credit_Card.csv
  sha256: a0f0ab49d6326671d6cd83be5c88dcf18007025fe9a53ecd699119c871176ca1
split_sha256: 9f5d9dae27c07dbeccc0b7a5473c8b0dd8f68af9eb9590ca1582e8ca3dd9911a
