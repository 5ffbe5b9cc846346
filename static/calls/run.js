// Plays the recording in step with the transcript, and points the review form at a turn.

// A seek can land a moment before the time that was asked for.
const SLACK_SECONDS = 0.05;

function markPlaying({ target: audio }) {
  const cues = [...document.querySelectorAll("[data-cue]")];
  const playing = audio.ended ? null : cues.findLast((cue) => cue.dataset.cue <= audio.currentTime + SLACK_SECONDS);
  for (const cue of cues) cue.closest(".turn").ariaCurrent = cue === playing ? "true" : null;
}

function play(cue) {
  const audio = document.querySelector(".player audio");
  if (!audio.paused && cue.closest(".turn").ariaCurrent) return audio.pause();
  audio.currentTime = Number(cue.dataset.cue);
  // A failure is shown by the `error` event.
  audio.play().catch(() => {});
}

function review(turn) {
  const form = document.getElementById("review-form");
  form.elements.turn.value = turn;
  (form.elements.comment ?? form.elements.turn).focus();
}

document.addEventListener("click", ({ target }) => {
  const turn = target.closest("[data-review]")?.dataset.review;
  if (turn) return review(turn);
  const isBusy = target.closest("a, details") || !getSelection().isCollapsed;
  const cue = target.closest("[data-cue]") ?? (!isBusy && target.closest(".turn")?.querySelector("[data-cue]"));
  if (cue) play(cue);
});

// Media events do not bubble.
for (const name of ["timeupdate", "seeking", "ended"]) document.addEventListener(name, markPlaying, true);
document.addEventListener("error", ({ target }) => {
  if (target.matches?.(".player audio")) target.parentElement.querySelector("[role=alert]").hidden = false;
}, true);
