// While the pointer or the keyboard is on a list, its rows keep their places and only their contents change.
import { follow } from "./lib/follow.js";

// A pointer left lying on a wall display must not freeze it.
const HOLD_MS = 60_000;
let touchedAt = 0;
let namedRows = false;

const rowsOf = (list) => [...(list?.querySelectorAll("tbody > tr") ?? [])];
const held = () => performance.now() - touchedAt < HOLD_MS && document.querySelector("[data-hold]:has(tbody):is(:hover, :has(:focus-visible))");

function headers() {
  const keys = held() ? rowsOf(document.getElementById("active")).map((row) => row.dataset.row) : [];
  namedRows = keys.length > 0;
  return { "X-Rows": keys.join(",") };
}

function markEnded(row) {
  row.className = "over";
  for (const clock of row.querySelectorAll("[data-since]")) delete clock.dataset.since;
  row.querySelector("[data-doing]").textContent = "Ended";
}

// New rows may join at the end of the list that is held, but not of one above it, which would push it down.
function keepOrder(current, fresh, mayGrow) {
  const kept = current.cloneNode(true);
  for (const row of rowsOf(kept)) {
    const update = fresh.querySelector(`#${row.id}`);
    if (update) row.replaceWith(update);
    else if (namedRows && row.dataset.row) markEnded(row);
  }
  if (mayGrow) kept.querySelector("tbody").append(...rowsOf(fresh));
  kept.querySelector(".card-head").replaceWith(fresh.querySelector(".card-head"));
  fresh.replaceWith(kept);
}

function prepare(page) {
  const list = held();
  const lists = [...document.querySelectorAll("[data-hold]")];
  for (const current of lists.slice(0, lists.indexOf(list) + 1)) {
    const fresh = page.getElementById(current.id);
    if (fresh) keepOrder(current, fresh, current === list && current.id === "active");
  }
}

const regions = follow({ headers, prepare });
for (const type of ["pointermove", "focusin"]) document.addEventListener(type, () => (touchedAt = performance.now()));
for (const type of ["pointerout", "focusout"]) {
  document.addEventListener(type, ({ target, relatedTarget }) => {
    const list = target.closest("[data-hold]");
    if (list && !list.contains(relatedTarget)) regions.update();
  });
}
