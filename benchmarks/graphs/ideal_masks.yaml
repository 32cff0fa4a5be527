version: 1
description: How far ideal masks lie from the beamformer that they steer
blocks:
  voices: {type: demo_speech, count: 2}
  room:   {type: diffuse_room, in: voices}
  stft:   {type: stft, in: room, ms: 256}
  masks:  {type: ideal_masks, in: [stft, room.images]}
  masked: {type: apply_masks, in: [stft, masks]}
  beams:  {type: beamformer, in: [stft, masks]}
  less:   {type: sum, in: [masked, beams], signs: [1, -1]}
  out:    {type: istft, in: less}
outputs: {difference: out}
