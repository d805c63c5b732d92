// A cell's learned and optimal action values, side by side.

import { $, make } from "./dom.js";
import { count, figure, place } from "./format.js";
import { fitting, shownMaze } from "./boards.js";
import { watch } from "./state.js";

const ACTIONS = ["↑ up", "↓ down", "← left", "→ right"];

watch(["hover", "frame", "optimum"], (state) => {
  const [tip, rows, { board, cell } = {}] = [$("tooltip"), shownMaze(state).rows, state.hover ?? undefined];
  const letter = rows.join("")[cell];
  tip.hidden = !letter;
  if (!letter) return;
  const kind = state.catalogue.cells[letter];
  tip.replaceChildren(make("strong", {}, place(cell, rows[0].length)), ` ${kind.name}`);
  if (kind.isOpen) tip.append(...values(state, cell, board));

  const [box, gap] = [board.cursor.getBoundingClientRect(), 12];
  const left =
    box.right + gap + tip.offsetWidth < innerWidth ? box.right + gap : box.left - gap - tip.offsetWidth;
  tip.style.translate = `${Math.max(0, left)}px ${Math.min(box.top, innerHeight - tip.offsetHeight - gap)}px`;
});

// Following their agents, two runs may hold different badges: the optimum is then that of the board in hand.
function values(state, cell, board) {
  const [{ frame, optimum }, { rows, badges }] = [state, shownMaze(state)];
  const runs = frame.runs.filter((run) => fitting(run, rows)).map((run) => run.cells);
  const own = board.element.matches(".slot-1") && runs[1];
  const truth = own ? { q: own.optimal, held: own.held } : fitting(optimum, rows)?.cells;
  if (!truth) return [];
  const columns = [...runs, truth].map(({ q }) => [...q.subarray(4 * cell, 4 * cell + 4)]);
  const names = runs.map((_, at) => make(`th.slot-${at}`, {}, runs.length > 1 ? "AB"[at] : "learned"));
  const entry = (column, action) => {
    const isBest = column[action] === Math.max(...column) && column[action] > Math.min(...column);
    return make(isBest ? "td.best" : "td", {}, figure(column[action], 5));
  };
  const table = make(
    "table",
    {},
    make("tr", {}, make("th", {}, "Q"), ...names, make("th", {}, "optimal")),
    ...ACTIONS.map((name, action) =>
      make("tr", {}, make("td", {}, name), ...columns.map((c) => entry(c, action))),
    ),
  );
  const held = badges.map((_, at) => at + 1).filter((n) => (truth.held[cell] >> (badges.length - n)) & 1);
  const facts = [
    badges.length && (held.length ? `holding ${held.join(", ")}` : "holding no badge"),
    runs.length && runs.map(({ visits }) => count(visits[cell], "visit")).join(" and "),
    Number.isNaN(truth.q[4 * cell]) && !optimum.note && "play never leads here",
  ];
  return [table, make("p.muted", {}, facts.filter(Boolean).join(" · "))];
}
