name: Python application
on: [push, pull_request]
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install dependencies
        run: |
          python -m pip install --upgrade pip
          pip install -r requirements.txt
      - run: cp reports/metrics.json /tmp/old.json
      - run: make all
      - name: Same numbers
        run: |
          python - <<EOF
          import json
          old, new = json.load(open("/tmp/old.json")), json.load(open("reports/metrics.json"))
          for k in ["ROC-AUC", "brier_score"]:
              assert abs(old[k] - new[k]) < 5e-3, k
          EOF
