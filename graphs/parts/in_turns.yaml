version: 1
description: Guided source separation, as auto gives it to talkers who take turns
params: {fft_size: null, reference: null}
inputs: {ready: Signal, turns: Activity}
blocks:
  stft:  {type: stft, in: ready, size: $fft_size, ms: 128, overlap: 0.5, window: sqrt_hann, precision: single}
  masks: {type: clustering, in: [stft, turns], iterations: 3, refinements: 3, highest_hz: 8000, reference: $reference}
  istft: {type: istft, in: masks}
outputs: {sources: istft}
