PYTHON ?= python3
BIN := .venv/bin
FIVE_PAGES := A=28/1055 B=45/1057 C=69/1065 D=58/1039 E=60/1046

.PHONY: demo test lint bench calibrate pictures

demo: .venv/product
	$(BIN)/likelier compare $(FIVE_PAGES)

test: .venv/tools tests/web/node_modules
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/tools .venv-peers/ready
	$(BIN)/python -m compileall -q src  # as an install would
	$(BIN)/python bench/run.py .venv-peers/bin/python $(DATA)
	$(BIN)/python bench/tables.py .venv-peers/bin/python
	$(BIN)/python bench/engines.py
	$(BIN)/python bench/commands.py .venv-peers/bin/python $(DATA)
	$(BIN)/python bench/mcmc.py .venv-peers/bin/python
	$(BIN)/python bench/bandits.py .venv-peers/bin/python
	$(BIN)/python bench/service.py
	$(BIN)/python bench/waits.py
	LIKELIER_TEST_KILLS=20 $(BIN)/pytest -q tests/live/test_server.py -k kill_9

calibrate: export OPENBLAS_NUM_THREADS := 1
calibrate: export POLARS_MAX_THREADS := 1
calibrate: .venv/tools .venv-peers/ready
	$(BIN)/python calibration/study.py
	$(BIN)/python calibration/error_rates.py
	$(BIN)/python calibration/periods.py
	$(BIN)/python calibration/planning.py
	$(BIN)/python calibration/quantiles.py
	$(BIN)/python calibration/traffic.py
	$(BIN)/python calibration/changing_rates.py
	$(BIN)/python calibration/personalising.py .venv-peers/bin/python
	$(BIN)/python calibration/personalising_gain.py
	$(BIN)/python calibration/fooling.py .venv-peers/bin/python
	$(if $(DATA),$(BIN)/python calibration/winners_curse.py $(DATA))

pictures: .venv/tools
	cd docs/images && for example in $(filter-out %shop.py,$(wildcard examples/*.py)); do \
		MPLBACKEND=Agg ../../$(BIN)/python ../../$$example; done
	$(BIN)/likelier compare $(FIVE_PAGES) --chart lifts docs/images/lifts.png

.venv/product: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/tools: .venv/product
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev,mcmc,postgres]'
	touch $@

# Without npm, the tests that need these skip.
tests/web/node_modules: tests/web/package.json
	if command -v npm >/dev/null; then \
		npm install --prefix tests/web --no-package-lock --ignore-scripts --silent && touch $@; fi

# The peers get an environment of their own, so that their pins cannot change ours.
.venv-peers/ready: bench/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement bench/peers.txt
	touch $@
