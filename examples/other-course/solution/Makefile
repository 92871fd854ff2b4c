.PHONY: results check reference

results:
	python triage.py

check:
	python -m unittest discover -s checks

reference:
	python triage.py --reference
