addPlayers(document);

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
