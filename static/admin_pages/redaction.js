import { Regions } from "../js/lib/regions.js";

const EVERY_MS = 1000;
const regions = new Regions();
setInterval(() => document.querySelector("#job progress") && regions.update(), EVERY_MS);
