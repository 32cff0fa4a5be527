version: 1
description: Three synthesised voices take turns at a small array in a noisy room
params: {talkers: 3, microphones: 4, duration: 30, overlap: 0.15, snr: 20}
blocks:
  voices:   {type: demo_speech, count: $talkers}
  talk:     {type: conversation, in: voices, duration: $duration, overlap: $overlap}
  room:     {type: diffuse_room, in: talk, microphones: $microphones, spacing: 0.06}
  noisy:    {type: add_noise, in: room, snr: $snr, slope: -3, spacing: 0.06}
  separate: {graph: auto, in: noisy}
  score:    {type: bss_eval, in: {estimate: separate, reference: room.images, mixture: noisy}}
  turns:    {type: diarisation_error, in: {estimate: separate.activity, reference: talk.activity}}
  save_mixture:    {type: write_audio, in: noisy, path: mixture.wav}
  save_truth:      {type: write_activity, in: talk.activity, path: truth.rttm, recording: mixture}
  save_sources:    {type: write_audio, in: separate, path: "source_{n}.wav"}
  save_background: {type: write_audio, in: separate.background, path: background.wav}
  save_turns:      {type: write_activity, in: separate.activity, path: activity.rttm}
outputs:
  sources: separate
  background: separate.background
  activity: separate.activity
  scores: score
  diarisation: turns
