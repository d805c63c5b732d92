// Each part of the page sets itself up when imported. What is left is the shortcuts, and connecting.

import "./theme.js";
import "./boards.js";
import "./tooltip.js";
import "./viewbar.js";
import "./charts.js";
import "./panels.js";
import "./agents.js";
import "./playback.js";
import "./runs.js";
import "./maze.js";
import { $, icon, setPressed } from "./dom.js";
import { connect } from "./connection.js";
import { choose, keep, kept, state, watch } from "./state.js";

$("fold").append(icon("fold"));
$("fold").onclick = () => choose({ folded: !state.folded });
watch(["folded"], ({ folded }) => {
  document.body.classList.toggle("folded", folded);
  setPressed($("fold"), folded);
});

// These outlive a reload too.
for (const [id, property, event] of [
  ["maze-panel", "open", "toggle"],
  ["rules-panel", "open", "toggle"],
  ["several", "checked", "change"],
]) {
  $(id)[property] = kept(id) ?? $(id)[property];
  $(id).addEventListener(event, () => keep(id, $(id)[property]));
}

const SHORTCUTS = { t: "train", s: "step", b: "to-board", "+": "zoom-in", "=": "zoom-in", "-": "zoom-out" };

addEventListener("keydown", (event) => {
  if (event.altKey || event.target.closest("input[type=text], input[type=number], select, dialog")) return;
  const key = event.key.toLowerCase();
  const withControl = event.ctrlKey || event.metaKey;
  const button = (withControl ? { z: event.shiftKey ? "redo" : "undo", y: "redo" } : SHORTCUTS)[key];
  if (button) {
    event.preventDefault();
    $(button).click();
  } else if (!withControl && $("brushes").children[key - 1]) {
    $("brushes").children[key - 1].click();
  }
});

connect();
