# Every target sets up what it needs. `make help` lists them.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: help install demo lab test test-full lectures site slides benchmark

help:
	@grep -E '^[a-z-]+:.*##' Makefile | sed -E 's/:.*## /\t/' | expand -t 12

install: .venv/installed ## Build .venv/ with the pinned versions

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import autograder' || { echo "Name another one, as in: make PYTHON=python3.13"; exit 1; }
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@echo "Installing the libraries. This takes a few minutes, once."
	$(PIP) --editable '.[test]'
	touch $@

demo: install ## Grade a class of simulated students
	$(BIN)/course demo

lab: install ## Open the course in JupyterLab
	$(BIN)/jupyter lab

test: install ## Lint, check types, check for drift, and run the quick tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	COURSE_WORKDIR=build/test-workdir $(BIN)/course build --check
	$(BIN)/pytest --numprocesses auto --quiet

test-full: .venv/site-installed ## The slow tests: every notebook, the demo, Chromium, and other environments
	$(BIN)/pytest -m 'full and not seeds' --numprocesses 2 --quiet

lectures: install ## Run the lectures, save their outputs, and test what their prose says, on other seeds too
	COURSE_WORKDIR=build/test-workdir $(BIN)/course lectures
	$(BIN)/pytest -m '' --numprocesses auto --quiet tests/lectures

.venv/site-installed: .venv/installed
	$(PIP) --editable '.[site]'
	touch $@

site: .venv/site-installed ## Build the student edition's website in build/site/
	$(BIN)/python -m autograder.site

slides: install ## Build a slide deck from each lecture in build/slides/
	$(BIN)/python -m autograder.slides

benchmark: install ## Time `course grade` against plain nbgrader
	$(BIN)/python -m benchmarks.against_nbgrader
