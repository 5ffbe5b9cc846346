// Running clocks: data-since="UNIX SECONDS" counts up as m:ss, or in tenths of a second with data-tenths.
import { now } from "./time.js";

function reading(seconds, tenths) {
  if (tenths && seconds < 60) return `${seconds.toFixed(1)} s`;
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const padded = (part) => String(part).padStart(2, "0");
  return hours ? `${hours}:${padded(minutes)}:${padded(rest)}` : `${minutes}:${padded(rest)}`;
}

export function setClocks(root) {
  for (const clock of root.querySelectorAll("[data-since]")) {
    const text = reading(Math.max(0, now() - clock.dataset.since), "tenths" in clock.dataset);
    if (clock.textContent !== text) clock.textContent = text;
  }
}
