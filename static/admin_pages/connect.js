// Shows the chosen sender's lines, and swaps "waiting" for the newest run.
const RECONNECT_MS = 2000;
const ACCESS_ENDED = 4403;
// A busy tenant sends many frames a second, and this card needs few of them.
const REFRESH_GAP_MS = 500;

const card = document.getElementById("latest-run");
let shown = "";
let stale = false;
let refreshing = false;

function showSender() {
  const chosen = document.querySelector("[name=sender]:checked").value;
  for (const lines of document.querySelectorAll("[data-sender]")) lines.hidden = lines.dataset.sender !== chosen;
}

async function refresh() {
  stale = true;
  if (refreshing) return;
  refreshing = true;
  while (stale) {
    stale = false;
    const reply = await fetch(card.dataset.url, { redirect: "manual" }).catch(() => null);
    const html = reply?.ok ? await reply.text() : shown;
    if (html !== shown) card.innerHTML = shown = html;
    await new Promise((resolve) => setTimeout(resolve, REFRESH_GAP_MS));
  }
  refreshing = false;
}

function listen() {
  const socket = new WebSocket(location.origin.replace("http", "ws") + card.dataset.socket);
  socket.onopen = socket.onmessage = refresh;
  socket.onclose = ({ code }) => code === ACCESS_ENDED || setTimeout(listen, RECONNECT_MS);
}

document.querySelector(".senders").addEventListener("change", showSender);
showSender();
listen();
