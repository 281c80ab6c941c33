from dask_jobqueue import SLURMCluster

from orpheus.measure.data_generation import data_generation

with SLURMCluster(
    cores=64, processes=1, memory="200GB", job_extra_directives=["--exclusive"]
) as cluster:
    cluster.scale(jobs=4)
    cluster.wait_for_workers(4)
    data_generation("tfhe-rs", "fleet", "cjp", 16, scheduler=cluster.scheduler_address)
