version: 1
description: Separates as the sound arrives and follows talkers who take turns or move, for `flowbss stream`
params:
  sources: null
  latency_ms: 256
  memory_seconds: 5
  fft_size: null
  iterations: 3
  reference: null
inputs: {mixture: Signal}
blocks:
  # One block: `prepare` and `loudest_first` would need the whole recording.
  iva:
    type: online_auxiva
    in: mixture
    sources: $sources
    latency_ms: $latency_ms
    memory_seconds: $memory_seconds
    fft_size: $fft_size
    iterations: $iterations
    reference: $reference
outputs: {sources: iva}
