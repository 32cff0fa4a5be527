description: "The README's picture: flowbss run docs/meeting-picture.yaml -o docs --force"
blocks:
  # The scene of the example `meeting`.
  voices:   {type: demo_speech, count: 3}
  talk:     {type: conversation, in: voices}
  room:     {type: diffuse_room, in: talk, microphones: 4, spacing: 0.06}
  noisy:    {type: add_noise, in: room, snr: 20, slope: -3, spacing: 0.06}
  separate: {graph: auto, in: noisy}
  files:    {type: stack, in: [separate, separate.background], names: [talker 1, talker 2, talker 3, the rest]}
  draw:
    type: plot_waveforms
    in: [noisy, files]
    titles: [a conversation at four microphones, "the result: three talkers, and the background"]
    width: 8
    height: 3.2
    font_size: 8
    path: meeting.png
