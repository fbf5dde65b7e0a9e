"""Dask's workers, for the tests of clusters."""

import contextlib

import distributed


@contextlib.contextmanager
def workers(count):
    """They are threads, which start sooner than processes, but still talk over TCP."""
    with (
        distributed.LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            processes=False,
            protocol="tcp://",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=100,
        ) as local,
        distributed.Client(local, set_as_default=False) as dask,
    ):
        yield dask
