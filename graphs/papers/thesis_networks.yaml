version: 1
description: The thesis's two time-domain networks on its filters (5.2); only one of them whitens
params: {files: null, duration: 6.25, taps: 128, prewhiten: true}
blocks:
  voices: {type: demo_speech, files: $files, rate: 8000, duration: $duration}
  room:
    type: fir_mixer
    in: voices
    filters:
      - ["1 - 0.4z^-25 - 0.2z^-45", "0.4z^-20 - 0.2z^-28 + 0.1z^-36"]
      - ["0.3z^-10 + 0.3z^-22 + 0.1z^-34", "1 - 0.3z^-20 + 0.2z^-38"]
  forward: {type: feedforward_network, in: room, taps: $taps}
  back:    {type: feedback_network, in: room, taps: $taps, prewhiten: $prewhiten}

  # The outputs are scored and drawn as the networks give them, with no `project_back`.
  forward_sir:   {type: output_sir, in: {demixing: forward, reference: room.images}}
  back_sir:      {type: output_sir, in: {demixing: back, reference: room.images}}
  forward_score: {type: bss_eval, in: {estimate: forward, reference: voices}}
  back_score:    {type: bss_eval, in: {estimate: back, reference: voices}}
  back_whole:    {type: performance_matrix, in: {demixing: back, mixing: room.mixing}}
  spectra:
    type: plot_spectra
    in: [voices, forward, back]
    titles: [source, feedforward, feedback]
    path: spectra.png
  performance:
    type: plot_performance
    in: back_whole
    rate: 8000
    path: feedback_performance.png
  learning:
    type: plot_convergence
    in: [forward.history, back.history]
    titles: [feedforward, feedback]
    path: convergence.png
  forward_level: {type: gain, in: forward, normalise: true, db: -30}
  back_level:    {type: gain, in: back, normalise: true, db: -30}
  save_forward: {type: write_audio, in: forward_level, path: "feedforward_{n}.wav"}
  save_back:    {type: write_audio, in: back_level, path: "feedback_{n}.wav"}
outputs:
  feedforward_sir: forward_sir
  feedback_sir: back_sir
  feedforward: forward_score
  feedback: back_score
sweep:
  axes: {prewhiten: [false, true]}
  figures: [feedback_sir.input_sir, feedforward_sir.sir, feedback_sir.sir, sdr, si_sdr]
  stats: [mean, min, max]
