// Return and exact gap against steps, on a logarithmic axis so that the first steps and the last both show.

import { $, blankContext } from "./dom.js";
import { compact, figure } from "./format.js";
import { update, watch } from "./state.js";

let box;
new ResizeObserver(([{ contentRect }]) => update({ chartBox: (box = contentRect) })).observe(
  $("gap-chart").parentNode,
);

watch(["history", "checks", "theme", "chartBox", "rewoundTo"], (state) => {
  if (!box?.width) return;
  draw($("return-chart"), "return", state.checks?.bestReturn, state);
  draw($("gap-chart"), "gap", 0, state);
});

function roundTicks(low, high) {
  const rough = (high - low) / 4;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((multiple) => multiple * unit >= rough) * unit;
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => (first + at) * step);
}

function draw(canvas, name, best, { history, theme, rewoundTo }) {
  const context = blankContext(canvas, box.width, box.height);
  const [left, right, top, bottom] = [
    2.6 * theme.rem,
    box.width - 0.9 * theme.rem,
    1.1 * theme.rem,
    box.height - 1.3 * theme.rem,
  ];
  const known = [0, best, ...history.flatMap((run) => run[name])].filter(Number.isFinite);
  const low = Math.min(...known);
  const high = Math.max(...known) > low + 1e-9 ? Math.max(...known) : low + 1;
  const last = Math.max(100, ...history.flatMap((run) => run.steps.slice(-1)));
  const x = (steps) => left + ((right - left) * Math.log(Math.max(1, steps))) / Math.log(last);
  const y = (value) => bottom - ((bottom - top) * (value - low)) / (high - low);

  function line(points, strokeStyle, lineWidth, dash = []) {
    const lineCap = dash.length ? "butt" : "round";
    Object.assign(context, { strokeStyle, lineWidth, lineCap, lineJoin: "bevel" }).setLineDash(dash);
    context.beginPath();
    for (const point of points) context.lineTo(...point);
    context.stroke();
  }
  function level(value, ...style) {
    const ends = [left, right].map((across) => [across, y(value)]);
    line(ends, ...style);
  }
  function upright(steps, ...style) {
    const ends = [top, bottom].map((down) => [x(steps), down]);
    line(ends, ...style);
  }
  function write(text, across, down, textAlign) {
    Object.assign(context, { textAlign, textBaseline: "middle", fillStyle: theme.muted });
    context.fillText(text, across, down);
  }

  context.font = `${0.82 * theme.rem}px ${theme.font}`;
  for (const tick of roundTicks(low, high)) {
    level(tick, theme.rule, 1);
    write(figure(tick, 3), left - 0.4 * theme.rem, y(tick), "right");
  }
  const stride = Math.log10(last) * 3 * theme.rem > right - left ? 100 : 10;
  for (let steps = 1; steps <= last; steps *= stride) {
    write(steps === 1 ? "step 1" : compact(steps), x(steps), bottom + 0.85 * theme.rem, "center");
  }
  if (Number.isFinite(best)) {
    level(best, theme.goal, 1.5, [5, 5]);
    if (name === "return") write(`best ${figure(best)}`, left + 4, y(best) - 0.55 * theme.rem, "left");
  }

  const edits = (history[0]?.edits ?? []).filter(
    (steps, at, all) => !at || x(steps) - x(all[at - 1]) > 0.5 * theme.rem,
  );
  for (const steps of edits) upright(steps, theme.muted, 1, [2, 3]);
  if (edits.length) write("edited", x(edits.at(-1)), 0.5 * theme.rem, "right");
  history.forEach((run, at) => {
    const points = run.steps.flatMap((steps, n) =>
      run[name][n] === null ? [] : [[x(steps), y(run[name][n])]],
    );
    line(points, theme[`slot-${at}`], 0.15 * theme.rem);
    if (points.length)
      line([points.at(-1), points.at(-1).map((n) => n + 0.01)], theme[`slot-${at}`], 0.45 * theme.rem);
  });
  if (Number.isFinite(rewoundTo)) upright(rewoundTo, theme.ink, 1.5);
}
