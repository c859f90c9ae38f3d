# conda env create -f environment.yml && conda activate binclass && jupyter lab
name: binclass
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python${python}
  - pip
  - pip:
      - --editable .[lab]
