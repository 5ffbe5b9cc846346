// Draws what dashboard/charts.py describes. Figures arrive formatted; only times are formatted here.
import { formatTime } from "../lib/time.js";
import { shape } from "./svg.js";

const MARGIN = { top: 8, right: 8, bottom: 24, left: 48 };
const DAY = 86400;
const TICK_SECONDS = [60, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, ...[1, 2, 7, 14, 30, 90, 365].map((days) => days * DAY)];
const TICK_GAP_PX = 70;

export function scalesOf(chart, width, height) {
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const span = chart.step * chart.slots;
  const [low, high] = [chart.ticks[0][0], chart.ticks.at(-1)[0]];
  return {
    left, right, top, bottom,
    slotWidth: (right - left) / chart.slots,
    x: (time) => left + ((time - chart.since) / span) * (right - left),
    y: (value) => bottom - ((value - low) / (high - low)) * (bottom - top),
    middle: (slot) => left + ((slot + 0.5) / chart.slots) * (right - left),
    slotAt: (x) => Math.max(0, Math.min(chart.slots - 1, Math.floor(((x - left) / (right - left)) * chart.slots))),
  };
}

function* timeLabels(chart, scales) {
  const until = chart.since + chart.step * chart.slots;
  const every = TICK_SECONDS.find((seconds) => scales.x(chart.since + seconds) - scales.left >= TICK_GAP_PX) ?? until - chart.since;
  const zone = (time) => new Date(time * 1000).getTimezoneOffset() * 60;
  for (let local = Math.ceil((chart.since - zone(chart.since)) / every) * every; local + zone(local) <= until; local += every) {
    const time = local + zone(local + zone(local));
    if (scales.x(time) > scales.right - 14) return;
    yield shape("text", { x: scales.x(time), y: scales.bottom + 17, "text-anchor": "middle" }, formatTime(time, local % DAY ? "minute" : "day"));
  }
}

function* valueLabels(chart, scales) {
  for (const [value, label] of chart.ticks) {
    const y = Math.round(scales.y(value)) + 0.5;
    yield shape("line", { class: "grid", x1: scales.left, x2: scales.right, y1: y, y2: y });
    yield shape("text", { x: scales.left - 8, y: y + 4, "text-anchor": "end" }, label);
  }
}

// A period with no measurement is a gap in the line, and a measurement between two gaps is a dot.
function line(series, scales) {
  const known = (slot) => series.values[slot] != null;
  const steps = [];
  const dots = [];
  series.values.forEach((value, slot) => {
    if (!known(slot)) return;
    const [cx, cy] = [scales.middle(slot), scales.y(value)];
    steps.push(`${known(slot - 1) ? "L" : "M"}${cx.toFixed(1)} ${cy.toFixed(1)}`);
    if (!known(slot - 1) && !known(slot + 1)) dots.push(shape("circle", { cx, cy, r: 2.5 }));
  });
  return shape("g", { class: series.style }, shape("path", { class: "line", d: steps.join("") }), ...dots);
}

function stackedBars(chart, scales) {
  const floors = new Array(chart.slots).fill(0);
  const width = Math.max(1, scales.slotWidth * 0.72);
  return chart.series.map((series) => {
    const bars = series.values.flatMap((value, slot) => {
      if (!value) return [];
      const height = Math.max(1, scales.y(0) - scales.y(value));
      floors[slot] += value;
      return shape("rect", { x: scales.middle(slot) - width / 2, y: scales.y(floors[slot]), width, height, rx: 1 });
    });
    return shape("g", { class: series.style }, ...bars);
  });
}

// Each label has a height of its own, so that none overlap.
function* releases(chart, scales) {
  const places = chart.releases.map(([time]) => Math.round(scales.x(time)) + 0.5);
  for (const x of places) yield shape("line", { class: "release", x1: x, x2: x, y1: scales.top, y2: scales.bottom });
  for (const [index, x] of places.entries()) {
    const [, name] = chart.releases[index];
    const side = x - scales.left < (scales.right - scales.left) / 2 ? 1 : -1;
    yield shape("text", { x: x + side * 5, y: scales.top + 13 * (1 + index), "text-anchor": side > 0 ? "start" : "end" }, name);
  }
}

export function plot(chart, scales) {
  const marks = chart.kind === "bars" ? stackedBars(chart, scales) : chart.series.map((series) => line(series, scales));
  return shape("svg", { "aria-hidden": "true" }, ...valueLabels(chart, scales), ...timeLabels(chart, scales), ...releases(chart, scales), ...marks);
}
