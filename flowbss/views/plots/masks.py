"""A picture of masks."""

from typing import TYPE_CHECKING

from flowbss.values.masks import Masks
from flowbss.views.plots.canvas import PLAIN, panels
from flowbss.views.plots.reduction import pooled

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw_masks(masks: Masks) -> "Figure":
    """Each source's share over time and frequency."""
    figure, grid = panels(masks.sources, 1, 1.7, sharex=True)
    extent = (0, masks.data.shape[2] * masks.framing.hop / masks.rate, 0, masks.rate / 2)
    for n, axes in enumerate(grid[:, 0]):
        shares = pooled(masks.data[:, n])
        image = axes.imshow(shares, "viridis", origin="lower", aspect="auto", extent=extent)
        image.set_clim(0, 1)
        name = masks.names[n] if masks.names else f"source {n + 1}"
        axes.set_ylabel(name, fontsize="small", **PLAIN)
    grid[-1, 0].set_xlabel("time (s)")
    figure.supylabel("frequency (Hz)", fontsize="medium")
    figure.colorbar(image, ax=figure.axes, label="share", aspect=30, pad=0.02)
    return figure
