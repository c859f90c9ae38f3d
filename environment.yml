# conda env create -f environment.yml && conda activate binary-classification
# The libraries come from pyproject.toml, which is the one place that holds their versions.
name: binary-classification
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .
