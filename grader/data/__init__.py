"""The course's data, and each team's copy of it."""

from grader.data.course import course_data
from grader.data.provision import provide
from grader.data.rewriting import rewrite

__all__ = ["course_data", "provide", "rewrite"]
