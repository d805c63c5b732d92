// Draws one maze and the numbers that the server sent for its cells.

import { HEADINGS, arrow, corner, cross, diamond, pointer, star, wedge } from "./shapes.js";
import { state } from "./state.js";

const kindOf = (letter) => state.catalogue.cells[letter];
const SHOWN = { values: "value", visits: "visits", error: "error" };

// A picture is { rows, size, theme } and, if there are numbers, { cells, route, view, scale }.
// Returns how far its arrows stand above the middle of their cells.
export function drawPicture(context, picture) {
  const { rows, size, theme, cells, view } = picture;
  const cols = rows[0].length;
  const centre = (cell) => [((cell % cols) + 0.5) * size, (Math.floor(cell / cols) + 0.5) * size];
  const hasRoom = size >= (view === "actions" ? 52 : 28);
  const sheet = {
    ...picture,
    context,
    cols,
    centre,
    letters: rows.join(""),
    hasNumbers: Boolean(cells) && hasRoom,
  };
  Object.assign(context, {
    textAlign: "center",
    textBaseline: "middle",
    lineCap: "round",
    lineJoin: "round",
  });
  drawGround(sheet);
  if (cells && view !== "actions") drawRoute(sheet);
  drawBlocks(sheet);
  drawLandmarks(sheet);
  drawLabels(sheet);
  if (cells) drawArrows(sheet);
  if (sheet.hasNumbers) drawNumbers(sheet);
  if (picture.move) drawMove(sheet);
  return lift(sheet);
}

function eachCell({ letters, centre }, draw) {
  for (let cell = 0; cell < letters.length; cell++) draw(cell, letters[cell], ...centre(cell));
}

function paint(context, path, fill, stroke, lineWidth) {
  if (fill) Object.assign(context, { fillStyle: fill }).fill(path);
  if (stroke) Object.assign(context, { strokeStyle: stroke, lineWidth }).stroke(path);
}

function drawGround(sheet) {
  const { context, rows, cols, size, theme, cells, view, scale } = sheet;
  const [width, height, wedges] = [cols * size, rows.length * size, new Map()];
  Object.assign(context, { fillStyle: theme.floor }).fillRect(0, 0, width, height);
  eachCell(sheet, (cell, letter, x, y) => {
    if (!cells || !kindOf(letter).isOpen) return;
    if (view === "actions") {
      HEADINGS.forEach((heading, action) => {
        const colour = scale.colour(cells.q[4 * cell + action]);
        if (colour && !wedges.has(colour)) wedges.set(colour, new Path2D());
        if (colour) wedge(wedges.get(colour), x, y, size, heading);
      });
    } else if (Number.isFinite(cells[SHOWN[view]][cell])) {
      context.fillStyle = scale.colour(cells[SHOWN[view]][cell]);
      context.fillRect(x - size / 2, y - size / 2, size, size);
    }
  });
  for (const [colour, path] of wedges) paint(context, path, colour);
  context.fillStyle = theme.seam;
  for (let row = 1; row < rows.length; row++) context.fillRect(0, row * size, width, 1);
  for (let col = 1; col < cols; col++) context.fillRect(col * size, 0, 1, height);
}

function drawBlocks(sheet) {
  const { context, size, theme } = sheet;
  eachCell(sheet, (_, letter, x, y) => {
    const { name, colour, isOpen } = kindOf(letter);
    if (!colour) return;
    const side = isOpen ? 0.5 * size : size; // An open cell still shows its value.
    context.fillStyle = theme[name] ?? colour;
    context.fillRect(x - side / 2, y - side / 2, side, side);
  });
}

// Arrows make room for a number beneath them.
const lift = ({ hasNumbers, view, size }) => (hasNumbers && view !== "actions" ? 0.13 * size : 0);

function drawRoute(sheet) {
  const { context, route, centre, size, theme } = sheet;
  const path = new Path2D();
  for (const [x, y] of route.map(centre)) path.lineTo(x, y - lift(sheet));
  paint(context, path, null, theme["route-edge"], 0.34 * size + 2);
  paint(context, path, null, theme.route, 0.34 * size);
}

function drawLandmarks(sheet) {
  const { context, size, theme, hasNumbers, view, badges = [], held } = sheet;
  const [stars, crosses, prizes, taken, starts] = Array.from({ length: 5 }, () => new Path2D());
  const badgeSize = size * (!hasNumbers ? 0.84 : view === "actions" ? 0.42 : 0.62);
  const gone = badges.filter((_, at) => (held >> (badges.length - 1 - at)) & 1);
  eachCell(sheet, (cell, letter, x, y) => {
    if (letter === "G") star(stars, x, y, 0.72 * size);
    if (letter === "H") cross(crosses, x, y, 0.34 * size);
    if (letter === "B") diamond(gone.includes(cell) ? taken : prizes, x, y - lift(sheet), badgeSize);
    if (letter === "S")
      starts.roundRect(x - 0.47 * size, y - 0.47 * size, 0.94 * size, 0.94 * size, 0.1 * size);
  });
  paint(context, stars, "#fff");
  paint(context, crosses, null, "#fff", 0.09 * size);
  paint(context, prizes, theme.gold, theme["gold-edge"], 1);
  paint(context, taken, null, theme["gold-edge"], 1);
  paint(context, starts, null, theme.ink, Math.max(1.5, 0.04 * size));
}

// An S on each start, and each badge's number. They move to a corner when there are values to show.
function drawLabels(sheet) {
  const { context, size, theme, cells, badges = [], centre } = sheet;
  if (cells && size < 28) return;
  const write = (text, x, y) =>
    cells
      ? context.fillText(text, x - 0.33 * size, y - 0.31 * size)
      : context.fillText(text, x, y + 0.03 * size);
  Object.assign(context, {
    fillStyle: theme.arrow,
    font: `700 ${size * (cells ? 0.2 : 0.42)}px ${theme.font}`,
  });
  eachCell(sheet, (_, letter, x, y) => letter === "S" && write("S", x, y));
  badges.forEach((cell, at) => write(at + 1, ...centre(cell)));
}

function drawArrows(sheet) {
  const { context, size, theme, cells, hasNumbers, view } = sheet;
  const [arrows, corners, isSmall] = [new Path2D(), new Path2D(), size < 20 || view === "actions"];
  const length =
    size * (view === "actions" ? (hasNumbers ? 0.16 : 0.3) : hasNumbers ? 0.38 : isSmall ? 0.42 : 0.5);
  eachCell(sheet, (cell, letter, x, y) => {
    if (!kindOf(letter).isOpen || cells.action[cell] < 0) return;
    (isSmall ? pointer : arrow)(arrows, x, y - lift(sheet), length, HEADINGS[cells.action[cell]]);
    if (cells.wrong?.[cell]) corner(corners, x, y, size, HEADINGS[2]);
  });
  paint(context, corners, theme.wrong);
  paint(context, arrows, theme.arrow);
}

function drawNumbers(sheet) {
  const { context, size, theme, cells, view, scale } = sheet;
  context.fillStyle = theme.arrow;
  context.font = `${size * (view === "actions" ? 0.185 : 0.27)}px ${theme.font}`;
  const widest = size * (view === "actions" ? 0.39 : 0.9);
  const write = (number, x, y) =>
    Number.isFinite(number) && context.fillText(scale.label(number), x, y, widest);
  eachCell(sheet, (cell, letter, x, y) => {
    if (!kindOf(letter).isOpen) return;
    if (view !== "actions") return write(cells[SHOWN[view]][cell], x, y + 0.31 * size);
    HEADINGS.forEach(([dx, dy], action) =>
      write(cells.q[4 * cell + action], x + 0.28 * size * dx, y + 0.33 * size * dy),
    );
  });
}

// The cell in which the last step began.
function drawMove({ context, centre, size, move, colour }) {
  const [[x, y], path] = [centre(move.from), new Path2D()];
  path.rect(x - 0.47 * size, y - 0.47 * size, 0.94 * size, 0.94 * size);
  paint(context, path, null, colour, Math.max(2, 0.07 * size));
}
