DATA := data/credit.csv
SHA := DATA_HASH

.PHONY: reproduce check-data test
reproduce: check-data reports/metrics.json

check-data:
	echo "$(SHA)  $(DATA)" | sha256sum --check

reports/metrics.json: analysis.ipynb helpers.py config.yaml $(DATA)
	mkdir -p reports
	jupyter nbconvert --to notebook --execute analysis.ipynb --output-dir reports

test:
	pytest checks.py
