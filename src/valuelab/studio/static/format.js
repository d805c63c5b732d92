// Numbers as people read them.

const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const WHOLE = new Intl.NumberFormat("en-US");

export const DIGITS = 5; // In the tooltip and in an update, so that one can be checked against the other.

export const compact = (number) => COMPACT.format(number).replace("K", "k").replace("-", "−");
export const count = (number, noun) => `${WHOLE.format(number)} ${noun}${number === 1 ? "" : "s"}`;
export const place = (cell, cols) => `(${Math.floor(cell / cols)}, ${cell % cols})`;

export function figure(number, digits = 4) {
  if (!Number.isFinite(number)) return "–";
  const size = Math.abs(number);
  if (size >= 10 ** digits && size < 1e15) return compact(number);
  const isExtreme = size >= 1e15 || (size > 0 && size < 1e-4);
  return (isExtreme ? number.toExponential(1) : String(Number(number.toPrecision(digits)))).replaceAll(
    "-",
    "−",
  );
}

// At most five characters or so, to fit in a cell.
export function brief(number) {
  const size = Math.abs(number);
  if (size >= 1000) return figure(number, 2);
  return size < 0.005 ? "0" : number.toFixed(size < 10 ? 2 : size < 100 ? 1 : 0).replace("-", "−");
}
