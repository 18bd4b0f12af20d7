# Price tests on a ladder, which assume nothing of demand.

PRICE_SWEEPS = {"price_postings": "price_tests"}  # every other figure has its sweep's name


# One chunk of price tests on the eight curves, or on random ones.
CHUNKED["test_prices"] = dict(
    script="price_tests/run",
    stage="runs",
    sweeps="price_tests/(shape|others)|retail_prices",
)


rule summarise_price_tests:
    """Each method's customers and errors, or the prices that it posted."""
    input:
        runs=lambda w: chunks(f"{RESULTS}/runs/{PRICE_SWEEPS.get(w.figure, w.figure)}")(w),
        code=code_of("price_tests/summarise"),
    output:
        f"{RESULTS}/summaries/{{figure}}.parquet",
    log:
        f"{RESULTS}/logs/summaries/{{figure}}.log",
    wildcard_constraints:
        figure="price_tests|price_postings|retail_prices",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/price_tests/summarise.py"
