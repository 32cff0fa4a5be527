version: 1
description: Filters that follow their talkers, as auto gives them to people who walk while all talk
params: {reference: null}
inputs: {ready: Signal, talkers: Activity}
blocks:
  paths: {type: track_talkers, in: [ready, talkers], reference: $reference}
  moves: {type: follow, in: [paths, ready, talkers], reference: $reference}
outputs: {sources: moves}
