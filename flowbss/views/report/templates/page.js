// One track plays at a time, and the next takes over at the same moment, so they can be compared.
let current = null;

for (const audio of document.querySelectorAll(".track audio")) {
  const button = audio.parentNode.querySelector(".play");
  const picture = audio.parentNode.querySelector(".spectrogram");
  const play = (time) => {
    if (current !== audio) current?.pause();
    current = audio;
    audio.currentTime = time;
    audio.play().catch((error) => {
      if (error.name !== "AbortError") throw error; // that only means it was paused as it started
    });
  };
  const follow = () => {
    button.setAttribute("aria-pressed", !audio.paused);
    const along = audio.paused ? "-2px" : `${(100 * audio.currentTime) / audio.duration}%`;
    picture.style.setProperty("--at", along);
    if (!audio.paused) requestAnimationFrame(follow);
  };
  audio.controls = button.hidden = false; // without scripts, the browser's own player shows
  audio.onplay = follow;
  button.onclick = () => {
    if (audio.paused) play(current && !current.ended ? current.currentTime : 0);
    else audio.pause();
  };
  picture.onclick = (click) => {
    const { left, width } = picture.getBoundingClientRect();
    play(((click.clientX - left) / width) * audio.duration);
  };
}

// A cell such as "12.3 ± 0.4" sorts by its first number. One without a number goes last.
function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const body = heading.closest("table").tBodies[0];
  const compare = (...rows) => {
    const [a, b] = rows.map((row) => row.cells[heading.cellIndex].textContent);
    const [x, y] = [a, b].map(parseFloat);
    if (isNaN(x) !== isNaN(y)) return isNaN(x) ? 1 : -1;
    return sign * (x - y || a.localeCompare(b, "en", { numeric: true }));
  };
  body.append(...[...body.rows].sort(compare));
}

for (const heading of document.querySelectorAll(".sortable th")) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  button.onclick = () => sortBy(heading);
  heading.append(button);
}
