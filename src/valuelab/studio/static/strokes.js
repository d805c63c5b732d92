// Pointer and keyboard on a board. The page says which cells were touched; the server edits the maze.

import { $ } from "./dom.js";
import { ask } from "./connection.js";
import { state, update } from "./state.js";

const ARROW_KEYS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const clip = (number, count) => Math.max(0, Math.min(count - 1, number));

export function listenForPainting(board) {
  const { canvas } = board;
  let [at, stroke] = [[0, 0], null];
  const number = ([row, col]) => row * board.cols + col;
  const look = () => update({ hover: { board, cell: number(at) } });

  // Beginning on what the brush would paint rubs it out instead.
  function begin(erases) {
    const isSame = board.picture.rows[at[0]][at[1]] === state.brush && !"SG".includes(state.brush);
    stroke = { brush: erases || isSame ? "." : state.brush, gesture: crypto.randomUUID() };
    send([at]);
  }

  function send(places) {
    ask("paint", "brushes", { ...stroke, cells: places.map(number), several: $("several").checked });
  }

  function under(event) {
    const box = canvas.getBoundingClientRect();
    const [down, across] = [event.clientY - box.top, event.clientX - box.left];
    return [
      clip(Math.floor(down / board.size), board.rows),
      clip(Math.floor(across / board.size), board.cols),
    ];
  }

  canvas.onpointerdown = (event) => {
    at = under(event);
    if (!state.brush || event.button === 1) return look();
    canvas.setPointerCapture(event.pointerId);
    update({ hover: null });
    begin(event.button === 2);
  };
  canvas.onpointermove = (event) => {
    const from = at;
    at = under(event);
    if (!stroke) return state.hover?.board === board && state.hover.cell === number(at) ? null : look();
    if (number(from) !== number(at)) send(line(from, at));
  };
  canvas.onpointerup = canvas.onpointercancel = () => (stroke = null);
  canvas.onpointerleave = (event) => event.pointerType === "touch" || update({ hover: null });
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.onblur = () => state.hover?.board === board && update({ hover: null });
  canvas.onfocus = () => canvas.matches(":focus-visible") && look();

  canvas.onkeydown = (event) => {
    const [down, across] = ARROW_KEYS[event.key] ?? [0, 0];
    const isPress = event.key === " " || event.key === "Enter";
    if (event.key === "Escape") update({ hover: null });
    if (!down && !across && !isPress) return;
    event.preventDefault();
    at = [clip(at[0] + down, board.rows), clip(at[1] + across, board.cols)];
    if (state.brush && isPress) begin(false);
    stroke = null;
    if (state.brush && event.shiftKey && !isPress) {
      ask("paint", "brushes", { brush: state.brush, cells: [number(at)], several: $("several").checked });
    }
    look();
  };
}

// A quick pointer skips cells: these are the ones between, without the first.
function line([row, col], [lastRow, lastCol]) {
  const length = Math.max(Math.abs(lastRow - row), Math.abs(lastCol - col));
  const along = (from, to, step) => Math.round(from + ((to - from) * (step + 1)) / length);
  return Array.from({ length }, (_, step) => [along(row, lastRow, step), along(col, lastCol, step)]);
}
