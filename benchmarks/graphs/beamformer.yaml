version: 1
description: The sources of `fast` give masks, which steer a beamformer and then filter its outputs
params: {sources: null}
inputs: {mixture: Signal}
blocks:
  first: {graph: fast, in: mixture, sources: $sources}
  stft:  {type: stft, in: mixture, ms: 256}
  masks: {type: masks_from_sources, in: [stft, first]}
  beams: {type: beamformer, in: [stft, masks]}
  post:  {type: apply_masks, in: [beams, masks], floor: 0.3}
  out:   {type: istft, in: post}
outputs: {sources: out}
