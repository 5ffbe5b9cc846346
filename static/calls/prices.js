import { Regions } from "../js/lib/regions.js";

const regions = new Regions();
// The rollups follow a moment after the last run, so the page looks once more.
let wasWorking = false;

setInterval(() => {
  const isWorking = Boolean(document.querySelector("[data-working]"));
  if (isWorking || wasWorking) regions.update();
  wasWorking = isWorking;
}, 1500);
