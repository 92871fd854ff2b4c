seed: 707  # of the tests; the fit draws nothing
bins: 5
thresholds: [0.2, 0.5, 0.8]

data:
  path: data/raw/simulated.csv
  sha256: 268822b0b83e6919de6dabc875d29071a625f7c818a40a3e1ab4404515df0aec
