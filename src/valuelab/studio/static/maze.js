// The brushes, the rules, and the maze's size and files.

import { $, blankContext, download, icon, make, setPressed } from "./dom.js";
import { field } from "./fields.js";
import { ask } from "./connection.js";
import { showProblem } from "./notices.js";
import { drawPicture } from "./drawing.js";
import { choose, state, watch } from "./state.js";

watch(["catalogue"], ({ catalogue: { brushes, cells } }) => {
  const buttons = [...brushes, ""].map((brush, at) => {
    const title = `${brush ? `Paint with this brush` : "Inspect cells without painting"} (${at + 1})`;
    const [swatch, name] = brush ? [make("canvas"), cells[brush].name] : [icon("look"), "look"];
    const label = name[0].toUpperCase() + name.slice(1);
    return make("button", { value: brush, title, onclick: () => choose({ brush }) }, swatch, label);
  });
  $("brushes").replaceChildren(...buttons);
});

watch(["catalogue", "brush", "theme"], ({ brush, theme }) => {
  for (const button of $("brushes").children) {
    const size = Math.round(1.5 * theme.rem);
    setPressed(button, button.value === brush);
    if (button.value)
      drawPicture(blankContext(button.firstChild, size, size), { rows: [button.value], size, theme });
  }
});

const ON_CLICK = {
  undo: () => ask("undo", "edits"),
  redo: () => ask("undo", "edits", { forwards: true }),
  clear: () => ask("clear", "edits"),
  generate: () => ask("generate", "generator", { style: $("style").value }),
  forest: () => ask("forest", "files"),
  "open-maze": () => $("maze-file").click(),
  "save-maze": () => download(`${state.design.name}.toml`, state.design.toml),
};
for (const id in ON_CLICK) $(id).onclick = ON_CLICK[id];

$("rows").onchange = $("cols").onchange = () =>
  ask("resize", "size", { rows: Number($("rows").value), cols: Number($("cols").value) });

$("maze-file").onchange = async ({ target }) => {
  const [[file], limit] = [target.files, state.catalogue.maxFileBytes];
  if (file.size <= limit) ask("open_maze", "files", { name: file.name, text: await file.text() });
  else
    showProblem({
      at: "files",
      message: `The studio opens maze files of up to ${limit.toLocaleString("en")} bytes.`,
    });
  target.value = "";
};

let fields;

watch(["catalogue"], ({ catalogue: { gamma, rules, styles, maxSide } }) => {
  const seed = { name: "seed", kind: "number", help: "The same seed gives the same run." };
  const own = (control) => [
    control.name,
    field(control.name, control, (value) => ask(control.name, control.name, { value })),
  ];
  const rule = (control) => {
    const [{ name }, id] = [control, `rule-${control.name}`];
    return [name, field(id, control, (value, gesture) => ask("rule", id, { name, value, gesture }))];
  };
  fields = [own(gamma), ...rules.map(rule), own(seed)];
  $("rules").replaceChildren(...fields.map(([, { element }]) => element));
  $("style").replaceChildren(...styles.map((style) => make("option", {}, style)));
  $("rows").max = $("cols").max = maxSide;
});

let shape;

watch(["design"], ({ design }) => {
  for (const [name, { show }] of fields) show(design.rules[name] ?? design[name]);
  const sides = [design.rows.length, design.rows[0].length];
  for (const [at, input] of [$("rows"), $("cols")].entries()) {
    if (shape?.[at] !== sides[at] || document.activeElement !== input) input.value = sides[at];
  }
  shape = sides;
  [$("undo").disabled, $("redo").disabled] = [!design.canUndo, !design.canRedo];
});
