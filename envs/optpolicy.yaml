# The environment of every job under `snakemake --sdm conda`. Snakemake adds optpolicy itself to
# the job's path. A test holds this list equal to the dependencies in pyproject.toml.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - anyio>=4.6
      - causaldata>=0.1.5
      - charset-normalizer>=3.4
      - clarabel>=0.10
      - cvxpy>=1.6
      - fastapi>=0.115
      - jinja2>=3.1
      - matplotlib>=3.9
      - numba>=0.61
      - numpy>=2.1
      - openpyxl>=3.1
      - pandas>=2.2
      - pyarrow>=23
      - pydantic>=2.10
      - pyreadstat>=1.3.6
      - pyyaml>=6.0
      - rich>=13.9
      - scikit-learn>=1.6
      - scipy>=1.14
      - seaborn>=0.13
      - snakemake[reports]>=9.20
      - snakemake-executor-plugin-slurm>=2.0.3
      - typer>=0.20
      - uvicorn[standard]>=0.32
      - xgboost>=3.0; sys_platform == 'darwin'
      - xgboost-cpu>=3.0; sys_platform != 'darwin'
