# conda env create -f environment.yml; conda activate bsim; make reports VENV=
name: bsim
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - make
  - numba>=0.61
  - numpy>=2
  - pandas>=2.2
  - scipy>=1.13
  - seaborn-base>=0.13.2
  - pip
  # pyproject.toml lists the rest.
  - pip:
      - -e .[test,lab]
