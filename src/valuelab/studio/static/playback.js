// Train, pause, step, reset and speed.

import { $, icon, setText } from "./dom.js";
import { count } from "./format.js";
import { ask } from "./connection.js";
import { changeTest, choose, state, watch } from "./state.js";

const LABELS = { ready: "Train", running: "Pause", paused: "Resume", over: "Train more" };

$("train").onclick = () => {
  if (state.status.state === "running") return ask("pause", "playback");
  const { speedsUp, notch } = state.status;
  if (speedsUp || notch > 2) choose({ panel: "charts" });
  ask("train", "playback");
};
$("step").onclick = () => {
  choose({ panel: "explanations" });
  ask("step", "playback");
};
$("reset").onclick = () => ask("reset", "playback");

const setSpeed = (speedsUp) =>
  ask("speed", "playback", { notch: speedsUp ? null : $("speed").valueAsNumber });
$("speed").oninput = () => setSpeed(false);
$("speeds-up").onchange = ({ target }) => setSpeed(target.checked);

const hasChanged = changeTest();

watch(["status"], ({ status: { state: now, speeds, notch, speedsUp } }) => {
  if (!hasChanged(now, notch, speedsUp)) return;
  document.body.dataset.state = now;
  $("train").replaceChildren(icon(now === "running" ? "pause" : "play"), LABELS[now]);
  $("reset").disabled = now === "ready";
  Object.assign($("speed"), { max: speeds.length, value: notch });
  $("speeds-up").checked = speedsUp;
  const speed = notch < speeds.length ? `${count(speeds[notch], "step")} a second` : "Flat out";
  setText($("speed-label"), speedsUp ? "Speeds up as it goes" : speed);
  Object.assign($("speed"), { ariaLabel: "Speed", ariaValueText: speed });
});
