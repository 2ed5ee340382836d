# Targets set up their own environment in .venv. To use the active one instead, such as conda's: make test VENV=
PYTHON ?= python3
VENV ?= .venv

ifeq ($(VENV),)
RUN := $(PYTHON) -m
ready =
else
RUN := $(VENV)/bin/python -m
ready = $(VENV)/.has-$(1)
endif

.PHONY: reports study test lint lab notebooks results

reports: $(call ready,bsim)
	$(RUN) bsim report $(DATA) --out reports

study: $(call ready,bsim)
	$(RUN) bsim study --out reports

# loadfile keeps a notebook's cells in one kernel.
test: $(call ready,test)
	$(RUN) pytest --nbval --nbval-current-env -n logical --maxprocesses 4 --dist loadfile --durations 10

lint: $(call ready,test)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

lab: $(call ready,lab)
	JUPYTER_PREFER_ENV_PATH=1 $(RUN) jupyterlab notebooks/01_why.ipynb --ServerApp.root_dir=. $(ARGS)

notebooks: $(call ready,bsim)
	$(RUN) jupytext --sync --quiet notebooks/*.py
	$(RUN) bsim.report.refresh $(CHAPTERS)

# Replaces the stored tables of the data sets at hand.
results: $(call ready,bsim)
	$(RUN) bsim study --out reports/study
	cp -R reports/study/tables/. reports/results/
	$(RUN) bsim.report.refresh

$(VENV)/.has-%: pyproject.toml
	test -x $(VENV)/bin/python || $(PYTHON) -m venv $(VENV)
	$(RUN) pip install --quiet --disable-pip-version-check -e ".$(if $(filter bsim,$*),,[$*])"
	touch $@ $(VENV)/.has-bsim
