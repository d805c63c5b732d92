// The brushes, the rules, and the maze's size and files.

import { $, blankContext, download, finishTyping, icon, make, setPressed } from "./dom.js";
import { field } from "./fields.js";
import { ask, isConnected } from "./connection.js";
import { showProblem } from "./notices.js";
import { drawPicture } from "./drawing.js";
import { choose, kept, state, watch } from "./state.js";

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
  "save-maze": saveFile,
  "offline-save": saveFile,
};
for (const id in ON_CLICK) $(id).onclick = ON_CLICK[id];

function saveFile() {
  finishTyping();
  if (isConnected()) ask("save_maze", "files");
  else download(`${kept("design").name}.toml`, kept("design").toml);
}

$("rows").onchange = $("cols").onchange = () => {
  const [rows, cols] = [$("rows"), $("cols")].map((input, at) => Number((input.value ||= shape[at])));
  ask("resize", "size", { rows, cols });
};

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
  const name = { name: "name", kind: "text", help: "What this maze's file and runs are called." };
  const own = (control, command = control.name) => {
    const send = (value, gesture) => ask(command, control.name, { value, gesture: gesture ?? undefined });
    return [control.name, field(control.name, control, send)];
  };
  const rule = (control) => {
    const [{ name }, id] = [control, `rule-${control.name}`];
    return [name, field(id, control, (value, gesture) => ask("rule", id, { name, value, gesture }))];
  };
  // γ and the seed are apart from the rules, since a maze's file has neither.
  const groups = { naming: [own(name, "rename")], shared: [own(gamma), own(seed)], rules: rules.map(rule) };
  for (const id in groups) $(id).replaceChildren(...groups[id].map(([, { element }]) => element));
  fields = Object.values(groups).flat();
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
