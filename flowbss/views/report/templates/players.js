// One track plays at a time. Another of the same stretch takes over at the same moment, so that
// they can be compared.
let current = null;

function addPlayers(root) {
  const lanes = root.querySelector(".lanes:has([data-clip])");

  for (const audio of root.querySelectorAll(".track audio")) {
    const clip = audio.closest(".track:first-of-type")?.closest(".clip");
    const lane = clip && lanes.querySelector(`[data-clip=${clip.id}]`);
    const buttons = [audio.parentNode, lane].filter(Boolean).map((row) => row.querySelector(".play"));
    const picture = audio.parentNode.querySelector(".spectrogram");
    const start = Number(audio.dataset.start);
    const cue = Number(audio.closest(".clip")?.dataset.cue ?? 0);
    const play = (time) => {
      if (current !== audio) current?.pause();
      current = audio;
      audio.currentTime = time;
      audio.play().catch((error) => {
        if (error.name !== "AbortError") throw error; // that only means it was paused as it started
      });
    };
    const follow = () => {
      for (const button of buttons) button.setAttribute("aria-pressed", !audio.paused);
      const along = audio.paused ? "-2px" : `${(100 * audio.currentTime) / audio.duration}%`;
      picture.style.setProperty("--at", along);
      if (lanes && current === audio) {
        lanes.style.setProperty("--at", `${(100 * (start + audio.currentTime)) / lanes.dataset.duration}%`);
        lanes.style.setProperty("--head", audio.paused ? 0 : "1.5px");
      }
      if (!audio.paused) requestAnimationFrame(follow);
    };
    const share = (click) => {
      const { left, width } = click.currentTarget.getBoundingClientRect();
      return (click.clientX - left) / width;
    };
    audio.controls = false; // without scripts, the browser's own player shows
    audio.onplay = follow;
    for (const button of buttons) {
      button.hidden = false;
      button.onclick = () => {
        const takesOver = current?.dataset.start === audio.dataset.start && !current.ended;
        const isOtherLane = button.closest(".lane") && current !== audio;
        if (audio.paused) play(takesOver && !isOtherLane ? current.currentTime : cue);
        else audio.pause();
      };
    }
    picture.onclick = (click) => play(share(click) * audio.duration);
    lane?.querySelector(".turns").addEventListener("click", (click) => {
      const time = share(click) * lanes.dataset.duration - start;
      play(time > 0 && time < audio.duration ? time : cue);
    });
  }
}
