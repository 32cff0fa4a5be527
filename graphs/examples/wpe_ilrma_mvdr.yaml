version: 1
description: WPE dries a room's recording, ILRMA finds its voices, and they steer an MVDR beamformer
params: {rt60: 0.5, criterion: mvdr}
blocks:
  voices: {type: demo_speech, count: 2}
  room:   {type: diffuse_room, in: voices, rt60: $rt60, direct_db: 0, microphones: 4}
  noisy:  {type: add_noise, in: room, snr: 20}
  dry:    {graph: wpe, in: noisy}
  ilrma:  {graph: ilrma, in: dry.microphones, sources: 2, iterations: 30, ilrma.tolerance: 0}
  stft:   {type: stft, in: dry.microphones, ms: 256}
  beams:  {type: beamformer, in: [stft, ilrma], criterion: $criterion}
  out:    {type: istft, in: beams}
  # Against the early images, late echoes count as errors.
  first:  {type: bss_eval, in: {estimate: ilrma, reference: room.early, mixture: noisy}}
  score:  {type: bss_eval, in: {estimate: out, reference: room.early, mixture: noisy}}
  save_mixture: {type: write_audio, in: noisy, path: mixture.wav}
  save_sources: {type: write_audio, in: out, path: "source_{n}.wav"}
outputs: {sources: out, ilrma_scores: first, scores: score}
