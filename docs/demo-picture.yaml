description: "The README's picture: flowbss run docs/demo-picture.yaml -o docs"
blocks:
  voices: {type: demo_speech}
  room:   {type: diffuse_room, in: voices}
  found:  {graph: auto, in: room}
  start:  {type: trim, in: found, duration: 4}
  mixed:  {type: trim, in: room, duration: 4}
  heard:  {type: select_channels, in: mixed, channels: [0]}
  first:  {type: select_channels, in: start, channels: [0]}
  second: {type: select_channels, in: start, channels: [1]}
  draw:
    type: plot_spectrograms
    in: [heard, first, second]
    titles: [a microphone, source_1.wav, source_2.wav]
    range_db: 60
    path: demo.png
