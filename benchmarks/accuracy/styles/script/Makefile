all: test reproduce

reproduce:
	python3 main.py

test:
	python3 -m unittest discover -v
