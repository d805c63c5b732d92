// A labelled control for one setting, built from the server's description of it.

import { make } from "./dom.js";

const SYMBOLS = { gamma: "discount γ" };
const spell = (value) => (value === true ? "yes" : value === false ? "no" : [value].flat().join(", "));

// What does not read as a number is sent as typed, and the server says what is wrong with it.
const numberIn = (text) => (Number.isFinite(Number(text)) && text ? Number(text) : text);
const GROUPED = /^-?[1-9]\d{0,2}([, _]\d{3})+(\.\d*)?$/; // As in 10,000.

// `send(value, gesture)` is called with each new value. The result's `show(value, auto)` displays one.
export function field(id, control, send) {
  const { name, help, kind } = control;
  const { input, parts = input, show } = (kind === "choice" ? menu : box)(id, control, send);
  const label = make("label", { for: input.id }, SYMBOLS[name] ?? name.replaceAll("_", " "));
  input.ariaDescription = help;
  return { element: make("div.field", { title: help }, label, parts), show };
}

function menu(id, { choices, optional }, send) {
  const values = optional ? [null, ...choices] : choices;
  const options = values.map((value) => make("option", {}, spell(value)));
  const input = make("select", { id, onchange: () => send(values[input.selectedIndex]) }, ...options);
  function show(value, auto) {
    if (optional) options[0].textContent = auto === null ? "auto" : `${spell(auto)} (auto)`;
    input.selectedIndex = values.indexOf(value);
    input.classList.toggle("open", value === null);
  }
  return { input, show };
}

function box(id, { kind, name }, send) {
  const input = make("input", { id, type: "text", autocomplete: "off", spellcheck: false });
  let [shown, gesture] = ["", null];
  input.onchange = () => {
    const text = (shown = input.value).trim().replace("−", "-");
    if (!text) send(null);
    else if (kind === "numbers") send((text.match(/[^\s,]+/g) ?? []).map(numberIn));
    else if (kind === "text") send(input.value.trim());
    else send(numberIn(GROUPED.test(text) ? text.replace(/[, _]/g, "") : text));
  };
  const slider =
    kind === "share" &&
    make("input", { type: "range", min: 0, max: 1, step: 0.01, "aria-label": `${name} slider` });
  if (slider) {
    slider.oninput = () => send(slider.valueAsNumber, (gesture ??= crypto.randomUUID()));
    slider.onchange = () => (gesture = null);
  }
  function show(value, auto = null) {
    const isBeingTyped = document.activeElement === input && input.value !== shown;
    if (!isBeingTyped) input.value = shown = value === null ? "" : spell(value);
    input.placeholder =
      auto === null ? (slider ? "off" : "auto") : slider ? spell(auto) : `auto: ${spell(auto)}`;
    if (slider && !gesture) slider.value = value ?? auto ?? 1;
  }
  return { input, parts: slider ? make("span.row", {}, slider, input) : input, show };
}
