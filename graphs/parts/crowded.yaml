version: 1
description: Masks, as auto gives them to sources that sound at once and outnumber the microphones
params: {fft_size: null, reference: null}
inputs: {ready: Signal, talkers: Activity}
blocks:
  frames: {type: stft, in: ready, size: $fft_size, ms: 256, precision: single}
  masks:  {type: clustering, in: [frames, talkers], refinements: 2, highest_hz: 8000, reference: $reference}
  istft:  {type: istft, in: masks}
outputs: {sources: istft}
