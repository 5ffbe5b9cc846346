// Refused posts change no run, so no socket tells of them.
import { Regions } from "./lib/regions.js";

const EVERY_MS = 3000;
const regions = new Regions();
setInterval(() => regions.update(), EVERY_MS);
