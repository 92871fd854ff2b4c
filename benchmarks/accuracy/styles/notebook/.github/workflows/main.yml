on:
  - pull_request
  - push
jobs:
  everything:
    runs-on: ubuntu-latest
    container: python:3.12
    steps:
      - uses: actions/checkout@v4
      - run: bash ci.sh
