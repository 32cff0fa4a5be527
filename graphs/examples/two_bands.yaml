version: 1
description: One method under 1 kHz and another above, joined with each voice on one output
params: {frequency: 1000}
blocks:
  voices: {type: demo_speech, count: 2}
  room:   {type: diffuse_room, in: voices}
  bands:  {type: split_bands, in: room, frequency: $frequency}
  low:    {graph: ilrma, in: bands.low, iterations: 30, ilrma.tolerance: 0}
  high:   {graph: fast, in: bands.high}
  join:   {type: join_bands, in: [low, high]}
  score:  {type: bss_eval, in: {estimate: join, reference: room.images}}
  save_mixture: {type: write_audio, in: room, path: mixture.wav}
  save_sources: {type: write_audio, in: join, path: "source_{n}.wav"}
outputs: {sources: join, scores: score}
