"""Refusing a job that cannot fit, before the system has to kill it."""

from flowbss.errors import FlowError
from flowbss.numerics.cgroups import free_memory

ALWAYS_FITS = 100e6  # bytes; under this, psutil is not worth loading


def require_memory(size: float, what: str) -> None:
    """Raise unless `size` bytes are free for `what`, such as "reading it"."""
    if size < ALWAYS_FITS:
        return
    import psutil

    if size > (free := min(psutil.virtual_memory().available, free_memory())):
        raise FlowError(
            f"{what} needs about {size / 1e9:,.1f} GB of memory, and {free / 1e9:.1f} GB is free: "
            "use a shorter stretch, a lower rate or fewer channels"
        )
