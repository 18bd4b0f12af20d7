"""What the Snakemake workflow plans and runs."""
