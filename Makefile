PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test format constraints

demo: .venv/.installed
	$(BIN)/reelqa ask examples/one-by-one-person-detection.mp4 "What does the man do after he walks in?"

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

format: .venv/.installed-dev
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# Records the newest versions that pyproject.toml allows. Run `make test` before committing the file.
# torch pins its own GPU libraries, which differ by platform, and "+cpu" would name one build.
constraints: | $(BIN)/pip
	$(BIN)/pip install --quiet --upgrade --upgrade-strategy eager --editable ".[dev]"
	echo "# The versions that 'make test' and CI use. Written by 'make constraints'." > constraints.txt
	$(BIN)/pip freeze --exclude-editable | grep -vE '^(nvidia-|cuda-|triton=)' | sed 's/+.*//' >> constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@ .venv/.installed
