version: 1
description: Talkers drawn from a folder in a simulated room; each seed is another scene
params: {folder: ../../blocks/sources/voices, talkers: 2, microphones: null, rt60: [0.2, 0.4]}
blocks:
  talkers:  {type: draw_files, folder: $folder, count: $talkers, duration: 12}
  room:     {type: room, in: talkers, microphones: $microphones, rt60: $rt60}
  noisy:    {type: add_noise, in: room, snr: 40}
  separate: {graph: auto, in: noisy, sources: $talkers}
  score:    {type: bss_eval, in: {estimate: separate, reference: room.images, mixture: noisy}}
outputs: {scores: score}
