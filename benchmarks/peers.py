"""The peers' separators behind one signature: (bins, channels, frames) in, and the same out.

Each gives its sources at microphone 0, and takes its input in the layout and precision that it
is quickest on.
"""

import numpy as np


def _pyroomacoustics(name, spectra, **options):
    import pyroomacoustics as pra

    np.random.seed(0)  # noqa: NPY002 - it draws from the global generator
    frames_first = np.ascontiguousarray(spectra.transpose(2, 0, 1))
    return getattr(pra.bss, name)(frames_first, **options).transpose(1, 2, 0)


def _ssspy(separator, spectra, iterations):
    return separator(np.ascontiguousarray(spectra.swapaxes(0, 1)), n_iter=iterations).swapaxes(0, 1)


def pra_auxiva(spectra, iterations):
    return _pyroomacoustics("auxiva", spectra, n_iter=iterations)


def pra_ilrma(spectra, iterations):
    return _pyroomacoustics("ilrma", spectra, n_iter=iterations, n_components=2)


def pra_fastmnmf(spectra, iterations):
    return _pyroomacoustics("fastmnmf2", spectra, n_iter=iterations, n_components=8)


def ssspy_auxiva(spectra, iterations):
    from ssspy.bss.iva import AuxLaplaceIVA

    return _ssspy(AuxLaplaceIVA(record_loss=False), spectra, iterations)


def ssspy_fdica(spectra, iterations):
    from ssspy.bss.fdica import AuxLaplaceFDICA

    return _ssspy(AuxLaplaceFDICA(record_loss=False), spectra, iterations)


def ssspy_ilrma(spectra, iterations):
    from ssspy.bss.ilrma import GaussILRMA

    separator = GaussILRMA(n_basis=2, record_loss=False, rng=np.random.default_rng(0))
    return _ssspy(separator, spectra, iterations)


def torchiva_auxiva(spectra, iterations):
    """`spectra` may be CuPy's, and then it runs on that GPU."""
    import torch
    import torchiva

    separator = torchiva.AuxIVA_IP(n_iter=iterations, n_src=spectra.shape[1], proj_back_mic=0)
    with torch.no_grad():
        given = torch.from_dlpack(spectra.swapaxes(0, 1).astype(np.complex64, order="C"))
        found = separator(given)
    return np.asarray(found, like=spectra).swapaxes(0, 1)


SEPARATORS = {
    "auxiva": {"pyroomacoustics": pra_auxiva, "ssspy": ssspy_auxiva, "torchiva": torchiva_auxiva},
    "fdica": {"ssspy": ssspy_fdica},
    "ilrma": {"pyroomacoustics": pra_ilrma, "ssspy": ssspy_ilrma},
    "fastmnmf": {"pyroomacoustics": pra_fastmnmf},
}
