set -e
pip install -q -r requirements.txt
make test
mv reports/metrics.json committed.json
make reproduce
diff committed.json reports/metrics.json
