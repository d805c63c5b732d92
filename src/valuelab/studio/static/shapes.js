// The artwork: each shape is added to a path, centred on (x, y) and scaled to a cell's size.

// Actions are numbered up, down, left, right.
export const HEADINGS = [
  [0, -1],
  [0, 1],
  [-1, 0],
  [1, 0],
];
const UP = HEADINGS[0];

const ARROW = [
  [0, 0.5],
  [0.36, 0.06],
  [0.1, 0.06],
  [0.1, -0.5],
  [-0.1, -0.5],
  [-0.1, 0.06],
  [-0.36, 0.06],
];
const POINTER = [
  [0, 0.45],
  [0.42, -0.35],
  [-0.42, -0.35],
];
const DIAMOND = [
  [0, 0.5],
  [0.5, 0],
  [0, -0.5],
  [-0.5, 0],
];
const WEDGE = [
  [0, 0],
  [0.5, 0.5],
  [-0.5, 0.5],
];
const CORNER = [
  [0.5, -0.5],
  [0.5, -0.24],
  [0.24, -0.5],
];
const STAR = Array.from({ length: 10 }, (_, point) => {
  const [angle, radius] = [(point * Math.PI) / 5, point % 2 ? 0.21 : 0.5];
  return [radius * Math.sin(angle), radius * Math.cos(angle) - 0.03];
});

// Points are [to the side, ahead].
function outline(points) {
  return (path, x, y, size, [dx, dy] = UP) => {
    const corners = points.map(([side, ahead]) => [
      x + size * (ahead * dx - side * dy),
      y + size * (ahead * dy + side * dx),
    ]);
    path.moveTo(...corners.at(-1));
    for (const point of corners) path.lineTo(...point);
  };
}

export const [arrow, pointer, diamond, wedge, corner, star] = [
  ARROW,
  POINTER,
  DIAMOND,
  WEDGE,
  CORNER,
  STAR,
].map(outline);

export function cross(path, x, y, size) {
  for (const slope of [-1, 1]) {
    path.moveTo(x - size / 2, y - (slope * size) / 2);
    path.lineTo(x + size / 2, y + (slope * size) / 2);
  }
}
