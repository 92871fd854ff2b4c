.PHONY: reproduce test compare alternatives reference

reproduce:
	python -m src.train

test:
	python -m pytest -q

compare:
	python -m src.compare

alternatives:
	python -m src.alternatives

reference:
	python -m src.reference
