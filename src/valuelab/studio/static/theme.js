// Light or dark, and the stylesheet's colours in a form that a canvas can use.

import { $, icon } from "./dom.js";
import { update } from "./state.js";

const COLOURS =
  "card ink muted rule floor seam wall hell goal gold gold-edge arrow route route-edge wrong slot-0 slot-1";
const RAMPS = "values losses visits errors";
const SHADES = 64;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function apply() {
  const root = document.documentElement;
  root.dataset.theme = localStorage.getItem("theme") ?? (prefersDark.matches ? "dark" : "light");
  const style = getComputedStyle(root);
  const theme = { font: style.fontFamily, rem: parseFloat(style.fontSize) };
  for (const name of COLOURS.split(" ")) theme[name] = style.getPropertyValue(`--${name}`);
  for (const name of RAMPS.split(" ")) theme[name] = ramp(style.getPropertyValue(`--${name}`).split(" "));
  update({ theme });
}

// A function from a share, clipped to [0, 1], to a colour.
function ramp(stops) {
  const channels = stops.map((stop) => stop.match(/\w\w/g).map((pair) => parseInt(pair, 16)));
  const shades = Array.from({ length: SHADES + 1 }, (_, shade) => {
    const at = (shade / SHADES) * (stops.length - 1);
    const [from, to] = [channels[Math.floor(at)], channels[Math.ceil(at)]];
    return `rgb(${from.map((start, channel) => Math.round(start + (to[channel] - start) * (at % 1)))})`;
  });
  return (share) => shades[Math.round(Math.max(0, Math.min(1, share)) * SHADES)];
}

$("theme").append(icon("theme"));
$("theme").onclick = () => {
  localStorage.setItem("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  apply();
};
prefersDark.onchange = apply;
addEventListener("resize", apply);
apply();
