// The connection to the server. The page says when it has drawn a message, and only then gets another.

import { $ } from "./dom.js";
import { clearProblem, toast } from "./notices.js";
import { keep, kept, update } from "./state.js";

const FULL = 4000;
let socket;

// `at` is the id of the control beside which any complaint belongs.
export function ask(command, at, details = {}) {
  clearProblem(at);
  if (isConnected()) socket.send(JSON.stringify({ do: command, at, ...details }));
  else toast("That was not done: the studio is not running.", true);
  return isConnected();
}

export const isConnected = () => socket.readyState === WebSocket.OPEN;

export function connect() {
  const own = (socket = new WebSocket(`ws://${location.host}/link`));
  own.onopen = () => own.send(JSON.stringify({ tab: kept("tab"), design: kept("design") }));
  own.onmessage = async ({ data }) => {
    const messages = JSON.parse(data);
    for (const topic of ["tab", "design"]) if (messages[topic]) keep(topic, messages[topic]);
    for (const board of [messages.optimum, ...(messages.frame?.runs ?? [])]) if (board) unpack(board.cells);
    if (messages.tab) $("offline").hidden = true;
    try {
      await update(messages);
    } finally {
      if (own.readyState === WebSocket.OPEN) own.send("drawn");
    }
  };
  own.onclose = ({ code, reason }) => {
    if ($("offline").hidden) $("toast").hidden = true; // Whatever it promised will not come.
    $("offline").hidden = false;
    $("offline-save").hidden = !kept("design");
    $("offline-reason").textContent =
      code === FULL
        ? reason
        : "The studio has stopped, and unsaved training is gone. This page still has your maze and settings: " +
          `run “valuelab studio --port ${location.port}” to carry on here.`;
    if (code !== FULL) setTimeout(connect, 1000);
  };
}

function unpack(cells) {
  for (const name in cells) {
    const text = atob(cells[name]);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    cells[name] = new Float32Array(bytes.buffer);
  }
}
