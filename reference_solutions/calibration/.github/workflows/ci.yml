name: CI

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  reproduce:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - run: pip install --require-hashes -r requirements.txt
      - run: make test
      - run: make reproduce
      - name: Compare AUC and Brier with the committed values
        run: make compare
