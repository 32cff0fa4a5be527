version: 1
description: Linear filters, as auto gives them to sources that sound at once
params: {fft_size: null, iterations: 30, reference: null}
inputs: {ready: Signal, talkers: Activity, filled: Gaps}
blocks:
  enough: {type: reopen_gaps, in: [ready, talkers, filled]}
  sound:  {type: skip_silence, in: enough}
  # Spare microphones go into the strongest components of each bin.
  stft:   {type: stft, in: [sound, talkers], size: $fft_size, precision: single}
  white:  {type: whiten, in: [stft, talkers]}
  ica:    {type: per_bin_ica, in: white, iterations: $iterations, tolerance: 0}
  align:  {type: align_permutations, in: ica}
  ilrma:  {type: ilrma, in: align, bases: 8, warm_up: 10, iterations: 15, tolerance: 0}
  again:  {type: align_permutations, in: ilrma}
  scale:  {type: project_back, in: again, reference: $reference}
  istft:  {type: istft, in: scale}
  refine: {type: refine, in: istft, iterations: 8}
  room:   {type: hide_noise, in: refine}
  timed:  {type: restore_silence, in: [room, sound.cuts]}
  moves:  {type: follow, in: [timed, enough, talkers], reference: $reference}
  turns:  {type: detect_activity, in: moves, range_db: 30, pause_seconds: 1.5}
  gate:   {type: keep_to_turns, in: [moves, turns]}
  whole:  {type: bridge_gaps, in: [gate, enough.gaps]}
outputs: {sources: whole}
