// What the cells show, with which badges held, and the key to the colours.

import { $, make, setPressed } from "./dom.js";
import { place } from "./format.js";
import { ask } from "./connection.js";
import { shownMaze } from "./boards.js";
import { SCALES } from "./scales.js";
import { changeTest, choose, state, watch } from "./state.js";

const VIEWS = {
  values: ["Values", "The best action's value, and the greedy action"],
  actions: ["Actions", "The value of each of the four actions"],
  visits: ["Visits", "How often the agent has acted in each cell"],
  error: ["Error", "The learned value less the optimal one"],
};

for (const [view, [label, title]] of Object.entries(VIEWS)) {
  $("views").append(make("button", { value: view, title, onclick: () => choose({ view }) }, label));
}
watch(["view"], ({ view }) => {
  for (const button of $("views").children) setPressed(button, button.value === view);
});

const ZOOMS = [1, 1.5, 2, 3, 4, 6];
const zoomBy = (notches) => choose({ zoom: ZOOMS[ZOOMS.indexOf(state.zoom) + notches] ?? state.zoom });
$("zoom-in").onclick = () => zoomBy(1);
$("zoom-out").onclick = () => zoomBy(-1);
watch(["zoom"], ({ zoom }) => {
  [$("zoom-out").disabled, $("zoom-in").disabled] = [zoom === ZOOMS[0], zoom === ZOOMS.at(-1)];
  $("boards").classList.toggle("zoomed", zoom > 1);
});

const hold = (badges) => ask("hold", "badges", { badges });
const bit = (at) => 1 << (shownMaze(state).badges.length - 1 - at);
const held = () => state.status.held ?? state.optimum?.held ?? 0;
const badgesChanged = changeTest();

watch(["design", "optimum"], (state) => {
  const { badges, rows } = shownMaze(state);
  $("holding").hidden = !badges.length;
  if (!badgesChanged(rows[0].length, badges)) return;
  const title = "The agent's own while it moves slowly; otherwise, those met along the best route";
  const chips = badges.map((cell, at) => {
    const name = `Badge ${at + 1}, at ${place(cell, rows[0].length)}`;
    const onclick = () => hold(held() ^ bit(at));
    return make("button.badge", { title: name, "aria-label": name, onclick }, String(at + 1));
  });
  const buttons = [
    make("button", { title, onclick: () => hold(null) }, "Auto"),
    make("button", { onclick: () => hold(0) }, "None"),
  ];
  $("badges").replaceChildren(...buttons, ...chips);
});

watch(["design", "status", "optimum"], ({ status }) => {
  const [auto, none, ...chips] = $("badges").children;
  setPressed(auto, status.held === null);
  setPressed(none, status.held === 0);
  chips.forEach((chip, at) => setPressed(chip, Boolean(held() & bit(at))));
});

const [ramp, ticks] = [make("div.ramp"), make("div.ticks")];
$("legend").append(make("span.corner", {}, "not optimal"), make("div", {}, ramp, ticks));
const legendChanged = changeTest();

watch(["view", "frame", "optimum", "theme"], (state) => {
  const {
    colour,
    label,
    ticks: [low, middle, high],
    between = (a, b, t) => a + (b - a) * t,
  } = SCALES[state.view](state);
  const half = (from, to) => [0, 0.25, 0.5, 0.75].map((share) => between(from, to, share));
  const colours = [...half(low, middle), ...half(middle, high), high].map(colour);
  const labels = [low, middle, high].map(label);
  if (!legendChanged(colours, labels)) return;
  ramp.style.background = `linear-gradient(to right, ${colours})`;
  ticks.replaceChildren(...labels.map((text) => make("span", {}, text)));
});
