// From numbers to colours. All boards share one scale, so that equal colours mean equal numbers.

import { brief, compact } from "./format.js";

function extent(arrays) {
  let [low, high] = [Infinity, -Infinity];
  for (const numbers of arrays) {
    for (const number of numbers) {
      if (Number.isFinite(number)) [low, high] = [Math.min(low, number), Math.max(high, number)];
    }
  }
  return low <= high ? [low, high] : [0, 0];
}

// The optimal values get at least the upper half of the ramp, however close together they lie.
// The lower half shows values on their way up from 0. Where all are costs, 0 is the top.
export function valueScale({ theme, optimum, frame }) {
  const boards = optimum && !optimum.note ? [optimum] : frame.runs;
  const [low, high] = extent(boards.map((board) => board.cells.value));
  if (high <= 0) {
    const colour = (value) => theme.values(1 - (0.8 * value) / (low || -1));
    return { colour, ticks: [low || -1, (low || -1) / 2, 0], label: brief };
  }
  const middle = Math.max(low, high / 2);
  const depth = Math.max(-low, high / 5);
  const share = (value) =>
    value <= middle ? value / middle / 2 : 0.5 + (value - middle) / (high - middle || 1) / 2;
  const colour = (value) => (value < 0 ? theme.losses(-value / depth) : theme.values(share(value)));
  return { colour, ticks: low < 0 ? [low, 0, high] : [0, middle, high], label: brief };
}

export function visitScale({ theme, frame }) {
  const most = Math.max(9, extent(frame.runs.map((run) => run.cells.visits))[1]);
  const colour = (visits) => theme.visits(Math.log1p(visits) / Math.log1p(most));
  const ticks = [0, Math.round(Math.sqrt(most + 1) - 1), most];
  return {
    colour,
    ticks,
    label: compact,
    between: (a, b, t) => Math.expm1(Math.log1p(a) * (1 - t) + Math.log1p(b) * t),
  };
}

export function errorScale({ theme, optimum, frame }) {
  const [low, high] = extent(frame.runs.map((run) => run.cells.error));
  const negligible = Math.max(...extent([optimum?.cells.value ?? []]).map(Math.abs)) / 100;
  const worst = Math.max(-low, high, negligible) || 1;
  const label = (error) => (error >= 0.005 ? "+" : "") + brief(error);
  return { colour: (error) => theme.errors(0.5 + error / worst / 2), ticks: [-worst, 0, worst], label };
}

export const SCALES = { values: valueScale, actions: valueScale, visits: visitScale, error: errorScale };
