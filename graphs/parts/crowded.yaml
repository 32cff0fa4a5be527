version: 1
description: Masks, as auto gives them to sources that sound at once and outnumber the microphones
params: {fft_size: null, reference: null}
inputs: {ready: Signal, talkers: Activity}
blocks:
  frames: {type: stft, in: ready, size: $fft_size, ms: 256, precision: single}
  masks:  {type: clustering, in: [frames, talkers], highest_hz: 8000, reference: $reference}
  istft:  {type: istft, in: masks}
  # Long frames hold the echoes, and shorter ones then tell the syllables apart.
  short:  {type: stft, in: ready, ms: 128, precision: single}
  shares: {type: masks_from_sources, in: [short, istft], form: magnitude}
  again:  {type: wiener_filter, in: [short, shares], iterations: 0, reference: $reference}
  sound:  {type: istft, in: again}
outputs: {sources: sound}
