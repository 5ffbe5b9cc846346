// While the pointer or the keyboard is on a list, its rows keep their places and only their contents change.
import { follow } from "./lib/follow.js";

const HELD = "[data-hold]:is(:hover, :has(:focus-visible))";
const held = () => document.querySelector(HELD);
const rowsOf = (list) => [...list.querySelectorAll("tbody > tr")];

function headers() {
  const list = held();
  return list?.id === "active" ? { "X-Rows": rowsOf(list).map((row) => row.dataset.row).join(",") } : {};
}

function prepare(page) {
  const list = held();
  // The lists follow one another, so holding a later one must hold those above it too.
  const lists = [...document.querySelectorAll("[data-hold]")];
  for (const current of lists.slice(0, lists.indexOf(list) + 1)) {
    const fresh = page.getElementById(current.id);
    if (!fresh) continue;
    const kept = current.cloneNode(true);
    for (const row of rowsOf(kept)) {
      const update = fresh.querySelector(`#${row.id}`);
      if (update) row.replaceWith(update);
      else markOver(row);
    }
    fresh.replaceWith(kept);
  }
}

function markOver(row) {
  if (!row.querySelector("[data-since]")) return;
  row.className = "over";
  for (const clock of row.querySelectorAll("[data-since]")) delete clock.dataset.since;
  row.querySelector("[data-doing]").textContent = "Ended";
}

const regions = follow({ headers, prepare });
for (const type of ["pointerout", "focusout"]) {
  document.addEventListener(type, ({ target, relatedTarget }) => {
    const list = target.closest("[data-hold]");
    if (list && !list.contains(relatedTarget)) regions.update();
  });
}
