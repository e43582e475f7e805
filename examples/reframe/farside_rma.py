"""A ReFrame test that runs Farside under OSU's names and reads it with OSU's patterns.

reframe -c farside_rma.py -S drop_in=/opt/farside/drop-in -r

The partition needs a launcher, such as srun or mpirun, that belongs to Farside's MPI.
"""

import os

import reframe as rfm
import reframe.utility.sanity as sn
from reframe.core.builtins import parameter, run_after, sanity_function, variable


@rfm.simple_test
class FarsideRma(rfm.RunOnlyRegressionTest):
    """One-sided latency at 8 bytes and bandwidth at 4 MiB, with the data checked."""

    #: The folder of links that Farside's release archive holds.
    drop_in = variable(str)

    program = parameter(["osu_put_latency", "osu_get_latency", "osu_put_bw", "osu_get_bw"])
    valid_systems = ["*"]
    valid_prog_environs = ["*"]
    num_tasks = 2

    @run_after("init")
    def choose_command(self) -> None:
        if self.program.endswith("_bw"):
            self.size, iterations, metric, unit = 4194304, 1, "bandwidth", "MB/s"
        else:
            self.size, iterations, metric, unit = 8, 10000, "latency", "us"
        self.executable = os.path.join(self.drop_in, self.program)
        self.executable_opts = ["-m", f"{self.size}:{self.size}", "-i", str(iterations), "-c"]
        # Report the median of ten samples; without this an OSU name takes one, as OSU does.
        self.executable_opts += ["--samples", "10"]
        figure = sn.extractsingle(rf"^{self.size}\s+(\S+)", self.stdout, 1, float)
        self.perf_variables = {metric: sn.make_performance_function(figure, unit)}

    @sanity_function
    def data_arrived(self) -> bool:
        return sn.assert_found(rf"^{self.size}\s.*Pass", self.stdout)
