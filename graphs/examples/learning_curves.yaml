version: 1
description: The objective and the SDR of AuxIVA and ILRMA after each iteration
params: {iterations: 50}
blocks:
  voices: {type: demo_speech}
  room:   {type: diffuse_room, in: voices, rt60: 0.2}
  stft:   {type: stft, in: room, size: 4096, precision: single}
  iva:    {type: auxiva, in: stft, iterations: $iterations, tolerance: 0, heuristics: false}
  ilrma:  {type: ilrma, in: stft, iterations: $iterations, tolerance: 0, heuristics: false}
  iva_sdr:   {type: learning_curve, in: [iva.iterates, room.images]}
  ilrma_sdr: {type: learning_curve, in: [ilrma.iterates, room.images]}
  plot:
    type: plot_convergence
    in: [iva.objective, ilrma.objective, iva_sdr, ilrma_sdr]
    titles: [AuxIVA, ILRMA, AuxIVA, ILRMA]
    path: curves.png
outputs: {auxiva: iva_sdr, ilrma: ilrma_sdr}
