name: peakzoom
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  - pip
  - tectonic
  # Every Python package comes from the one lock, Snakemake too, which conda-forge lacks.
  - pip:
      - -r requirements.lock
      - -e .
