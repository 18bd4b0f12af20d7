# A sweep's repetitions run in chunks. Each topic enters its script and its sweeps in CHUNKED.

for rule_name, chunked in CHUNKED.items():

    rule:
        """One chunk of a sweep's repetitions."""
        name:
            rule_name
        input:
            **chunked.get("inputs", {}),
            code=code_of(chunked["script"]),
        output:
            f"{RESULTS}/{chunked['stage']}/{{sweep}}/{{chunk}}.parquet",
        log:
            f"{RESULTS}/logs/{chunked['stage']}/{{sweep}}/{{chunk}}.log",
        wildcard_constraints:
            sweep=chunked["sweeps"],
        priority: chunk_priority
        conda:
            ENVIRONMENT
        resources:
            **cost_by(chunk_needs),
        params:
            recipe=chunk_recipe,
            script=chunked["script"],
        script:
            "../scripts/{params.script}.py"
