version: 1
description: Two synthesised voices in a reverberant room, separated and scored
params: {voices: 2, rt60: 0.3}
blocks:
  voices:   {type: demo_speech, count: $voices}
  room:     {type: diffuse_room, in: voices, rt60: $rt60}
  separate: {graph: auto, in: room}
  score:    {type: bss_eval, in: {estimate: separate, reference: room.images}}
  save_mixture: {type: write_audio, in: room, path: mixture.wav}
  save_sources: {type: write_audio, in: separate, path: "source_{n}.wav"}
outputs: {sources: separate, scores: score}
