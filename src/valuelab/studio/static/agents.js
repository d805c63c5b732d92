// The choice of agents and their settings.

import { $, make, setPressed, setText } from "./dom.js";
import { field } from "./fields.js";
import { ask } from "./connection.js";
import { state, watch } from "./state.js";

const forms = [];

// The agent's menu is kept when the agent changes, so that the keyboard keeps its place.
function newForm(slot, names) {
  const id = `agent-${slot}`;
  const pick = () => ask("agent", id, { slot, name: menu.value });
  const menu = make(
    "select",
    { id, "aria-label": `Agent ${"AB"[slot]}`, onchange: pick },
    ...names.map((name) => make("option", {}, name)),
  );
  const [title, choice, about] = [make("h2.dot"), make("div.row", {}, menu), make("p.about")];
  const [foremost, rest] = [make("div.fields"), make("div.fields")];
  const more = make("details", {}, make("summary", {}, "More settings"), rest);
  const warning = make("p.warning", { role: "alert", hidden: "" });
  const element = make(`div.slot.slot-${slot}`, {}, title, choice, about, foremost, more);
  return { element, menu, title, choice, about, foremost, rest, warning };
}

function showAgent(form, slot, name, { about, presets, controls }) {
  form.name = form.menu.value = name;
  setText(form.about, about);
  for (const button of form.presets ?? []) button.remove();
  form.presets = presets.map((preset) => {
    const toggle = () =>
      ask("agent", `agent-${slot}`, {
        slot,
        name,
        preset: state.design.agents[slot].preset === preset ? null : preset,
      });
    return make(
      "button.preset",
      { value: preset, title: "The fixed reference recipe", onclick: toggle },
      preset,
    );
  });
  form.choice.append(...form.presets);
  form.fields = controls.map((control) => {
    const id = `setting-${slot}-${control.name}`;
    return {
      ...control,
      ...field(id, control, (value, gesture) => ask("setting", id, { slot, name: control.name, value, gesture })),
    };
  });
  const elements = (isForemost) => form.fields.filter((f) => f.foremost === isForemost).map((f) => f.element);
  form.foremost.replaceChildren(...elements(true));
  form.fields.find(({ name }) => name === "learning_rate")?.element.after(form.warning);
  form.rest.replaceChildren(...elements(false));
  form.rest.parentNode.hidden = !form.rest.children.length;
}

watch(["design"], ({ design: { agents }, catalogue }) => {
  for (const form of forms.splice(agents.length)) form.element.remove();
  agents.forEach(({ name, settings, suited, preset }, slot) => {
    if (!forms[slot]) $("slots").append((forms[slot] = newForm(slot, Object.keys(catalogue.agents))).element);
    const form = forms[slot];
    if (form.name !== name) showAgent(form, slot, name, catalogue.agents[name]);
    setText(form.title, agents.length > 1 ? `Agent ${"AB"[slot]}` : "Agent");
    for (const button of form.presets) setPressed(button, button.value === preset);
    for (const { name, show } of form.fields) show(settings[name], suited[name]);
  });
  setText($("rival"), agents.length > 1 ? "Remove agent B" : "Race a second agent");
});

// Values that run away are told of beside the learning rate, which is nearly always the cause.
watch(["design", "frame"], ({ frame }) => {
  forms.forEach(({ warning }, slot) => {
    setText(warning, frame.runs[slot]?.problem ?? "");
    warning.hidden = !warning.textContent;
  });
});

$("rival").onclick = () => {
  const { agents } = state.design;
  if (agents.length > 1) ask("drop_rival", "rival");
  else ask("agent", "rival", { slot: 1, name: agents[0].name === "sarsa" ? "q-learning" : "sarsa" });
};
