"""The program that starts a job, watches it and reports on it.

It is the first process of both real sandboxes, where it has only the standard library, and it starts
once a job, so it imports little. Its request is its one argument. Its answer, on standard output, is a
line of JSON and then the log. It gives up when its standard input ends, as happens when the grader dies.
"""
