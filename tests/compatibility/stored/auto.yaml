version: 1
description: The default. It tells what kind of mixture it has, and runs the best chain for that
params:
  sources: null
  fft_size: null
  iterations: 12
  reference: null
  dereverberate: false
inputs: {mixture: Signal}
blocks:
  reverb: {type: switch, in: mixture, enabled: $dereverberate}
  dry: {graph: wpe, in: reverb.enabled}
  heard: {type: merge, in: [dry.microphones, reverb.disabled]}
  ready: {type: prepare, in: heard}
  kind: {type: route_mixture, in: ready, sources: $sources, reference: $reference}
  stft: {type: stft, in: kind.convolutive, size: $fft_size, sources: $sources, precision: single}
  white: {type: whiten, in: stft, components: $sources}
  ica: {type: auxiva, in: white, iterations: $iterations, tolerance: 0}
  align: {type: align_permutations, in: ica}
  ilrma: {type: ilrma, in: align, bases: 8, warm_up: 10, iterations: 15, tolerance: 0}
  again: {type: align_permutations, in: ilrma, inertia: 0.2}
  scale: {type: project_back, in: again, reference: $reference}
  istft: {type: istft, in: scale}
  refine: {type: refine, in: istft, iterations: 6}
  room: {type: hide_noise, in: refine}
  unmix: {type: fastica, in: kind.instantaneous, sources: $sources}
  panned: {type: project_back, in: unmix, reference: $reference}
  frames: {type: stft, in: kind.underdetermined, size: $fft_size, ms: 256, precision: single}
  masks: {type: clustering, in: frames, sources: $sources, reference: $reference}
  crowd: {type: istft, in: masks}
  found: {type: merge, in: [room, panned, crowd]}
  order: {type: loudest_first, in: found}
  close: {graph: own_voices, in: [kind.close, heard], fft_size: $fft_size, iterations: $iterations}
  result: {type: merge, in: [order, close]}
outputs: {sources: result}
