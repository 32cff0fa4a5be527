version: 1
description: The default. It tells what kind of recording it has, counts the sources, and separates them
params:
  sources: null        # how many are wanted; null counts them
  kind: null           # conversation, simultaneous, close or panned; null tells it blindly
  activity: null       # a file of the talkers' turns, if they are known
  fft_size: null       # null suits the frame to the kind, the rate and the duration
  iterations: 30
  reference: null      # the microphone that the sources are given at, or `all`
  dereverberate: false
inputs: {mixture: Signal}
blocks:
  mend:   {type: mend_faults, in: mixture, fill: true}
  reverb: {type: switch, in: mend, enabled: $dereverberate}
  dry:    {graph: wpe, in: reverb.enabled}
  input:  {type: merge, in: [dry.microphones, reverb.disabled]}
  ready:  {type: prepare, in: input}
  known:  {type: read_activity, in: ready, path: $activity}
  kind:   {type: route_mixture, in: [ready, known], kind: $kind, sources: $sources, reference: $reference}

  # A room, with any number of talkers.
  sound:  {type: merge, in: [kind.convolutive, kind.underdetermined]}
  talk:   {type: find_talkers, in: [sound, known], sources: $sources}
  style:  {type: route_talkers, in: [sound, talk], kind: $kind, sources: $sources}
  chorus: {graph: together, in: [style.together, talk, mend.filled], fft_size: $fft_size, iterations: $iterations, reference: $reference}
  crowd:  {graph: crowded, in: [style.crowded, talk], fft_size: $fft_size, reference: $reference}
  turns:  {graph: in_turns, in: [style.in_turns, talk], fft_size: $fft_size, reference: $reference}
  walk:   {graph: walking, in: [style.walking, talk], reference: $reference}
  voices: {type: merge, in: [chorus, crowd, turns, walk]}
  order:  {type: loudest_first, in: voices, count: $sources}
  rest:   {type: residual, in: [order, sound], reference: $reference}

  # A close microphone each, as in an interview. The voices keep their microphones' order.
  close:  {graph: own_voices, in: [kind.close, input], fft_size: $fft_size, iterations: $iterations}

  # The stretches in which a microphone failed, and who spoke when.
  tracks: {type: merge, in: [order, close]}
  whole:  {type: bridge_gaps, in: [tracks, mend.gaps]}
  behind: {type: bridge_gaps, in: [rest, mend.gaps]}
  spoke:  {type: detect_activity, in: [whole, known, behind]}

  # Gains and no delays: a panned mix, or sensors.
  panned: {graph: no_delays, in: [kind.instantaneous, mend.gaps], sources: $sources, reference: $reference}

  result: {type: merge, in: [whole, panned]}
outputs: {sources: result, background: behind, activity: spoke}
