version: 1
description: Dereverberation alone. It separates nothing, and gives the microphones back drier
params: {sources: null, fft_size: null, iterations: 3, taps: 10}
inputs: {mixture: Signal}
blocks:
  center: {type: center, in: mixture}
  stft:   {type: stft, in: center, size: $fft_size, ms: 64}
  wpe:    {type: wpe, in: stft, taps: $taps, delay: 2, iterations: $iterations}
  istft:  {type: istft, in: wpe}
  order:  {type: loudest_first, in: istft, count: $sources}
outputs: {sources: order, microphones: istft}
