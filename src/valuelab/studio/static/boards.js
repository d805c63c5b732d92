// The boards: one for each agent, and the optimum beside them.

import { Board } from "./board.js";
import { $ } from "./dom.js";
import { compact, count, figure } from "./format.js";
import { SCALES, valueScale } from "./scales.js";
import { watch } from "./state.js";

const BUSY = {
  preparing: "Getting ready…",
  compiling: "Compiling for this machine, once only…",
};

const agentBoards = [new Board("slot-0"), new Board("slot-1")];
const truth = new Board("truth");
$("boards").append(...[...agentBoards, truth].map((board) => board.element));

// Zoomed boards scroll together.
for (const board of [...agentBoards, truth]) {
  board.frame.onscroll = () => {
    for (const other of [...agentBoards, truth]) other.scrollLike(board);
  };
}

$("to-board").onclick = () => agentBoards[0].canvas.focus();

// Numbers that were worked out for a maze of another shape cannot be drawn on this one.
export function fitting(board, rows) {
  return board?.rows.length === rows.length && board.rows[0].length === rows[0].length ? board : undefined;
}

// Rewinding past an edit brings back the maze of the time.
export const shownMaze = ({ design, optimum }) => (optimum?.isEarlier ? optimum : design);

// In the past, an agent is drawn on the maze of its own moment.
export const mazeOf = (state, at) => (state.status.rewoundTo !== null && state.frame.runs[at]) || shownMaze(state);

export function agentLabel({ agents }, at) {
  const { name, preset } = agents[at];
  return (agents.length > 1 ? `${"AB"[at]} · ` : "") + name + (preset ? `, ${preset}` : "");
}

watch(["design", "frame", "optimum", "view", "theme", "zoom"], (state) => {
  const { design, frame, view, theme } = state;
  const scale = SCALES[view](state);
  agentBoards.forEach((board, at) => {
    board.element.hidden = at >= design.agents.length;
    if (board.element.hidden) return;
    const { rows, badges } = mazeOf(state, at);
    const { cells, route, held, agent, explanation } = fitting(frame.runs[at], rows) ?? {};
    const move = explanation?.from === undefined ? undefined : explanation;
    board.draw({
      rows,
      badges,
      theme,
      zoom: state.zoom,
      cells,
      route,
      held,
      agent,
      move,
      view,
      scale,
      colour: theme[`slot-${at}`],
    });
  });
});

function verdict({ optimal, judgedOn, shortfall }) {
  if (optimal) return "✓ optimal";
  if (optimal === null || shortfall === null) return "";
  return judgedOn === "value" ? `gap ${figure(shortfall, 3)}` : `return ${figure(shortfall, 3)} short`;
}

watch(["design", "frame", "status"], ({ design, frame, status }) => {
  design.agents.forEach((_, at) => {
    const [title, run] = [agentLabel(design, at), frame.runs[at]];
    const busy = status.busy && { notice: BUSY[status.busy], noticeKind: `aside busy ${status.busy}` };
    if (!run)
      return agentBoards[at].describe({
        title,
        detail: "Knows nothing yet. Paint the maze, or press Train.",
        ...busy,
      });
    const say = (number, noun) => (number < 1e5 ? count(number, noun) : `${compact(number)} ${noun}s`);
    const counts = [say(run.steps, "step"), say(run.episodes, "episode"), `ε ${run.epsilon.toFixed(2)}`];
    agentBoards[at].describe({
      title,
      verdict: verdict(run),
      isOptimal: run.optimal === true,
      detail: run.plans ? "It plans from the model, and takes no steps." : counts.join(" · "),
      done: run.done,
      notice: run.problem ?? run.notice,
      noticeKind: "aside",
      ...busy,
    });
  });
});

watch(["design", "optimum", "view", "theme", "zoom"], (state) => {
  const [{ design, optimum, theme, zoom }, { rows, badges }] = [state, shownMaze(state)];
  const { cells, route, held } = fitting(optimum, rows) ?? {};
  const view = state.view === "actions" ? "actions" : "values";
  truth.draw({ rows, badges, theme, zoom, cells, route, held, view, scale: valueScale(state) });
  truth.describe({
    title: "The optimum",
    verdict: Number.isFinite(optimum?.value) ? `value ${figure(optimum.value)}` : "",
    detail: `${design.name} · γ ${design.gamma}` + (optimum ? ` · ${count(optimum.states, "state")}` : ""),
    notice: optimum?.note,
  });
});

watch(["hover", "design", "brush"], ({ hover, brush }) => {
  for (const board of [...agentBoards, truth]) board.put(board.cursor, hover?.cell);
  $("boards").classList.toggle("painting", Boolean(brush));
});
