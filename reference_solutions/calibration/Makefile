.PHONY: reproduce test compare reference

reproduce:
	python -m src.report

test:
	python -m pytest -q

compare:
	python -m src.compare

reference:
	python -m src.reference
