// Pointer and keyboard on a board. The page says which cells were touched; the server edits the maze.

import { $ } from "./dom.js";
import { ask } from "./connection.js";
import { state, update } from "./state.js";

const ARROW_KEYS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const HOLD_MILLISECONDS = 350; // A finger that rests this long draws a line. One that moves sooner scrolls.
const clip = (number, count) => Math.max(0, Math.min(count - 1, number));

export function listenForPainting(board) {
  const { canvas } = board;
  let [at, stroke, holding] = [[0, 0], null, null];
  const number = ([row, col]) => row * board.cols + col;
  const look = () => update({ hover: { board, cell: number(at) } });

  function begin(brush) {
    stroke = { brush, gesture: crypto.randomUUID(), several: $("several").checked };
    ask("paint", "brushes", { ...stroke, cells: [number(at)] });
  }

  // Beginning on what the brush would paint rubs it out instead.
  function press() {
    const isSame = board.picture.rows[at[0]][at[1]] === state.brush && !"SG".includes(state.brush);
    begin(isSame ? "." : state.brush);
  }

  const drag = (places) => ask("drag", "brushes", { ...stroke, cells: places.map(number) });

  function end() {
    clearTimeout(holding);
    stroke = holding = null;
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
    if (event.pointerType === "touch") hold(event);
    else if (event.button === 2) begin(".");
    else press();
  };
  function hold({ isPrimary }) {
    end();
    if (isPrimary) holding = setTimeout(press, HOLD_MILLISECONDS); // A second finger is a pinch.
  }
  canvas.onpointermove = (event) => {
    if (event.pointerType === "touch" && !stroke) return;
    const from = at;
    at = under(event);
    if (!stroke) return state.hover?.board === board && state.hover.cell === number(at) ? null : look();
    if (number(from) !== number(at)) drag(line(from, at));
  };
  canvas.onpointerup = () => {
    if (holding && !stroke) press(); // A tap.
    end();
  };
  canvas.onpointercancel = end;
  canvas.addEventListener("touchmove", (event) => stroke && event.preventDefault(), { passive: false });
  canvas.onpointerleave = (event) => event.pointerType === "touch" || update({ hover: null });
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.onblur = () => state.hover?.board === board && update({ hover: null });
  canvas.onfocus = () => canvas.matches(":focus-visible") && look();

  canvas.onkeydown = (event) => {
    const [down, across] = ARROW_KEYS[event.key] ?? [0, 0];
    const [isMove, isPress] = [Boolean(down || across), event.key === " " || event.key === "Enter"];
    const isErase = event.key === "Delete" || event.key === "Backspace";
    if (event.key === "Escape") update({ hover: null });
    if (!isMove && !isPress && !isErase) return;
    event.preventDefault();
    const isLine = state.brush && isMove && event.shiftKey;
    if (isLine && !stroke) begin(state.brush);
    at = [clip(at[0] + down, board.rows), clip(at[1] + across, board.cols)];
    if (isLine) drag([at]);
    if (isErase) begin(".");
    if (isPress && state.brush) press();
    if (!isLine) end();
    board.put(board.cursor, number(at));
    board.cursor.scrollIntoView({ block: "nearest", inline: "nearest" });
    look();
  };
  canvas.onkeyup = (event) => event.key === "Shift" && end();
}

// A quick pointer skips cells: these are the ones between, without the first.
function line([row, col], [lastRow, lastCol]) {
  const length = Math.max(Math.abs(lastRow - row), Math.abs(lastCol - col));
  const along = (from, to, step) => Math.round(from + ((to - from) * (step + 1)) / length);
  return Array.from({ length }, (_, step) => [along(row, lastRow, step), along(col, lastCol, step)]);
}
