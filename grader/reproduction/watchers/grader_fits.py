"""Runs in the sandbox, on the team's Python: records where a scikit-learn estimator is fitted, and on what.

It rests on a private method that every `fit` calls first. Should that go, a leak only loses its line.
"""

import importlib
import json
import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

RECORD = Path(os.environ["GRADER_RECORD"])


def validate(estimator: Any) -> Any:
    with suppress(Exception):
        fit = sys._getframe(1)
        rows = fit.f_locals["args"][0].shape[0]
        for frame, number in traceback.walk_stack(fit):
            file = Path(frame.f_code.co_filename)
            if file.is_relative_to(RECORD.parent) and ".venv" not in file.parts:
                location = f"{file.relative_to(RECORD.parent).as_posix()}:{number}"
                line = {"location": location, "estimator": type(estimator).__name__, "rows": rows}
                with RECORD.open("a", encoding="utf-8") as out:
                    out.write(json.dumps(line) + "\n")
                break
    return original(estimator)


with suppress(ImportError, AttributeError):
    base = importlib.import_module("sklearn.base").BaseEstimator
    original, base._validate_params = base._validate_params, validate
