"""`make compare`: fail if the reproduced AUC or Brier has drifted from the committed one."""

import json
import subprocess
from pathlib import Path

TOLERANCE = 0.005


def main():
    committed = json.loads(subprocess.check_output(["git", "show", "HEAD:./reports/metrics.json"]))
    reproduced = json.loads(Path("reports/metrics.json").read_text(encoding="utf-8"))
    for metric in ("auc", "brier"):
        before, after = committed[metric], reproduced[metric]
        if abs(after - before) > TOLERANCE:
            raise SystemExit(f"The {metric} is {after}, but {before} is committed.")


if __name__ == "__main__":
    main()
