version: 1
description: Finds where three voices lie before a line of microphones, and keeps the one straight ahead
params: {azimuth: 90}
blocks:
  voices:   {type: demo_speech, count: 3}
  room:     {type: diffuse_room, in: voices, angles: [-50, 0, 35], microphones: 4, spacing: 0.05}
  separate: {graph: auto, in: room, sources: 3}
  where:    {type: locate, in: [room, separate], spacing: 0.05}
  plot:     {type: plot_directions, in: where, path: directions.png}
  ahead:    {type: select_by_direction, in: [separate, where], azimuth: $azimuth}
  save:     {type: write_audio, in: ahead, path: ahead.wav}
outputs: {sources: ahead, directions: where}
