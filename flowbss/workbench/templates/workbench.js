// What must not wait for the server: marks on the picture, keys, and switching sides in play.
let marks = { shares: {}, fresh: [] };

function markGraph(given = marks) {
  marks = given;
  document.querySelector(".picture")?.classList.toggle("stale", marks.stale);
  for (const wire of document.querySelectorAll(".picture [data-wire]")) {
    wire.classList.toggle("chosen", wire.dataset.wire === marks.wire);
  }
  for (const block of document.querySelectorAll(".picture [data-block]")) {
    const name = block.dataset.block;
    const share = Object.hasOwn(marks.shares, name) ? marks.shares[name] : null;
    block.classList.toggle("chosen", name === marks.block);
    block.classList.toggle("reused", share === null && !marks.fresh.includes(name));
    block.classList.toggle("running", share !== null && share < 1);
    const width = block.querySelector(".box").getAttribute("width");
    block.querySelector(".share").style.width = share === null ? "" : `${share * width}px`;
  }
}

// A wide picture gets a wider pane, and then scrolls. Another level is shown from its first box.
function fitPicture(pane) {
  const picture = pane.querySelector("svg");
  if (!picture) return;
  document.body.style.setProperty("--least-legible", `${0.7 * picture.getAttribute("width")}px`);
  const level = picture.querySelector("[data-block]")?.dataset.block.replace(/[^.]*$/, "");
  if (pane.dataset.level === level) return;
  pane.dataset.level = level;
  picture.querySelector(".input, [data-block]")?.scrollIntoView({ block: "nearest", inline: "center" });
  pane.scrollTop = 0;
}

// Until the page is connected, NiceGUI holds events back, and then sends them in any order.
let connected;
let lastSent = new Promise((resolve) => (connected = resolve));
const inOrder = (send) => (lastSent = lastSent.then(send).catch(reportError));

function fillField(id, text) {
  const input = getHtmlElement(id);
  if (input) input.value = input.dataset.entered = text;
}

// Until a field's text is entered, undo is the browser's own.
const isHalfTyped = (field) => field.value !== (field.dataset.entered ?? field.defaultValue);
addEventListener("change", ({ target }) => (target.dataset.entered = target.value), true);

// The track that is playing goes on in `side`, from the same moment.
function carryOn(side) {
  if (!current || current.paused) return;
  const tracks = side.querySelectorAll(".track");
  const next = tracks[Math.min(current.dataset.row, tracks.length - 1)];
  if (next?.contains(current)) return;
  const button = next?.querySelector(".play");
  if (button) button.click();
  else current.pause();
}

const shownSide = () => document.querySelector(`.side-${document.body.dataset.side ?? "b"}`);

function showSide(name) {
  if (name === "a" && !document.querySelector(".side-a > *")) return;
  document.body.dataset.side = name;
  carryOn(shownSide());
}

new MutationObserver((changes) => {
  for (const target of new Set(changes.map((change) => change.target))) {
    if (target.matches?.(".picture")) {
      fitPicture(target);
      markGraph();
    }
    if (target.matches?.(".nicegui-codemirror")) markLines();
    if (!target.matches?.(".side")) continue;
    addPlayers(target);
    target.querySelectorAll(".track").forEach((track, row) => {
      track.querySelector("audio")?.setAttribute("data-row", row);
    });
    if (!document.querySelector(".side-a > *")) showSide("b");
    if (target === shownSide()) carryOn(target);
  }
}).observe(document, { childList: true, subtree: true });

addEventListener("click", ({ target }) => {
  if (target.matches("button[data-side]")) showSide(target.dataset.side);
});

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const inField = event.target.matches("input");
  const isTyping = event.target.matches(".field input") && isHalfTyped(event.target);
  if (event.ctrlKey || event.metaKey) {
    const history = isTyping ? {} : { z: event.shiftKey ? "redo" : "undo", y: "redo" };
    const action = { s: "save", enter: "run", ...history }[key];
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    // What is typed in a field counts first.
    if (isTyping) event.target.dispatchEvent(new Event("change"));
    inOrder(() => emitEvent("shortcut", action));
  } else if (["a", "b"].includes(key) && !inField && !event.target.isContentEditable) {
    showSide(key);
  }
}, true);
