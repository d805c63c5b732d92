// Beneath the boards: the choice of panel, the rewind slider, the last step's update, and the checks.

import { $, make, setPressed, setText } from "./dom.js";
import { DIGITS, compact, figure } from "./format.js";
import { ask } from "./connection.js";
import { changeTest, choose, state, update, watch } from "./state.js";

for (const button of $("panel-choice").children) button.onclick = () => choose({ panel: button.value });
watch(["panel"], ({ panel }) => {
  for (const button of $("panel-choice").children) {
    setPressed(button, button.value === panel);
    $(button.value).hidden = button.value !== panel;
  }
});

let moments = [];
$("rewind").oninput = ({ target }) => {
  const at = target.valueAsNumber;
  ask("rewind", "rewind", { steps: at < moments.length - 1 ? moments[at] : null });
};

watch(["history", "status"], ({ history, status: { rewoundTo } }) => {
  const slider = $("rewind");
  moments = [...new Set(history.flatMap((run) => run.moments))].sort((a, b) => a - b);
  const isInHand =
    document.activeElement === slider && state.status.state !== "running" && slider.max == moments.length - 1;
  Object.assign(slider, { max: Math.max(1, moments.length - 1), disabled: moments.length < 2 });
  if (!isInHand)
    slider.value = rewoundTo === null ? slider.max : moments.findLastIndex((steps) => steps <= rewoundTo);
  setText($("rewind-label"), rewoundTo === null ? "now" : `step ${compact(rewoundTo)}`);
  slider.ariaValueText = $("rewind-label").textContent;
  if (rewoundTo !== state.rewoundTo) update({ rewoundTo });
});

const haveChanged = changeTest();
watch(["frame", "panel"], ({ frame, panel }) => {
  const explanations = frame.runs.map((run) => run.explanation);
  if (panel !== "explanations" || !haveChanged(explanations)) return;
  const invitation = make(
    "p.empty",
    {},
    "Press Step, or train slowly, to see each update with its numbers filled in.",
  );
  $("explanations").replaceChildren(...(explanations.some(Boolean) ? explanations.map(explanation) : [invitation]));
});

function explanation(content, at) {
  const { story, lines = [], remark } = content ?? { story: "It has finished training." };
  const part = (term) =>
    typeof term === "string"
      ? make("span.sign", {}, term)
      : make(
          "span.term",
          { title: term.symbol, "data-meaning": term.meaning },
          make("b", {}, figure(term.value, DIGITS)),
          make("small", {}, make("i", {}, term.symbol), term.meaning),
        );
  return make(
    `div.explanation.slot-${at}`,
    {},
    make("p.dot", {}, `${story} `, make("span.muted", {}, remark)),
    ...lines.map((line) => make("div.line", {}, ...line.map(part))),
  );
}

watch(["checks"], ({ checks: { findings } }) => {
  const sound = "A goal is within reach, and the optimal policy goes for it.";
  const all = findings.map(({ code, message }) => make("p", {}, make("strong", {}, code), message));
  $("findings").replaceChildren(
    ...(all.length ? all : [make("p.sound", {}, make("strong", {}, "✓ No problems found"), sound)]),
  );
  setText($("checks-title"), all.length ? `Checks: ${all.length} to look at` : "Checks");
});
