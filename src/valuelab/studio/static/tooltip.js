// A cell's learned and optimal action values, side by side.

import { $, make } from "./dom.js";
import { DIGITS, count, figure, place } from "./format.js";
import { fitting } from "./boards.js";
import { watch } from "./state.js";

const ACTIONS = ["↑ up", "↓ down", "← left", "→ right"];

watch(["hover", "frame", "optimum"], (state) => {
  const [tip, { board, cell } = {}] = [$("tooltip"), state.hover ?? undefined];
  const rows = board?.picture.rows ?? [];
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

// Following their agents, two runs may hold different badges. Only those that match the board in hand show.
function values({ frame, optimum }, cell, board) {
  const { rows, badges, cells } = board.picture;
  if (!cells) return [];
  const runs = frame.runs
    .map((run, slot) => ({ ...run, slot }))
    .filter((run) => fitting(run, rows)?.cells.held[cell] === cells.held[cell]);
  const row = (table) => [...table.subarray(4 * cell, 4 * cell + 4)];
  const optimal = row(cells.optimal ?? cells.q);
  const columns = [...runs.flatMap((run) => ["q", ...run.tables].map((name) => row(run.cells[name]))), optimal];
  const names = runs.flatMap(({ slot, tables }) =>
    [frame.runs.length > 1 ? "AB"[slot] : "learned", ...tables].map((name) => make(`th.slot-${slot}`, {}, name)),
  );
  const entry = (column, action) => {
    const isBest = column[action] === Math.max(...column) && column[action] > Math.min(...column);
    return make(isBest ? "td.best" : "td", {}, figure(column[action], DIGITS));
  };
  const table = make(
    "table",
    {},
    make("tr", {}, make("th", {}, "Q"), ...names, make("th", {}, "optimal")),
    ...ACTIONS.map((name, action) =>
      make("tr", {}, make("td", {}, name), ...columns.map((c) => entry(c, action))),
    ),
  );
  const held = badges.map((_, at) => at + 1).filter((n) => (cells.held[cell] >> (badges.length - n)) & 1);
  const facts = [
    badges.length && (held.length ? `holding ${held.join(", ")}` : "holding no badge"),
    runs.length && runs.map((run) => count(run.cells.visits[cell], "visit")).join(" and "),
    Number.isNaN(optimal[0]) && !optimum.note && `play never leads here${badges.length ? " like that" : ""}`,
  ];
  return [table, make("p.muted", {}, facts.filter(Boolean).join(" · "))];
}
