name: aris
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:  # conda-forge has no snakemake
      - --constraint constraints.txt
      - --editable .[test]
