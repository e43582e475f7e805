"""A ReFrame configuration for trying the test on one host: pass it with `-C one_host.py`."""

site_configuration = {
    "systems": [
        {
            "name": "here",
            "hostnames": [".*"],
            "partitions": [
                {
                    "name": "mpi",
                    "scheduler": "local",
                    "launcher": "mpirun",
                    "environs": ["builtin"],
                    # Benchmarks that run at once slow each other.
                    "max_jobs": 1,
                }
            ],
        }
    ],
}
