"""The roster: which students are in which team."""

from grader.model import Model


class Student(Model):
    name: str = ""
    email: str = ""
    id: str = ""
    username: str = ""  # in the gradebook
    github: str = ""
    team: str = ""
