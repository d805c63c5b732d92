// Saving and opening runs, the report, and the code that reproduces a run.

import { $, download, finishTyping, make } from "./dom.js";
import { count } from "./format.js";
import { ask } from "./connection.js";
import { toast } from "./notices.js";
import { agentLabel } from "./boards.js";
import { watch } from "./state.js";

const WAITS = { save: "Saving…", report: "Writing the report…" };

for (const id of ["save", "report", "snippets", "list-runs"]) {
  $(id).onclick = () => {
    finishTyping();
    if (ask(id.replace("-", "_"), id) && WAITS[id]) toast(WAITS[id]);
  };
}

watch(["frame"], ({ frame }) => {
  for (const id of ["save", "report", "snippets"]) $(id).disabled = !frame.runs.length;
});
watch(["saved"], ({ saved }) => toast(`Saved in ${saved.join(" and ")}`));

watch(["download"], ({ download: { name, text, note = "" } }) => {
  download(name, text);
  toast(`Downloaded ${name}. ${note}`);
});

function showDialog(title, ...content) {
  $("dialog-title").textContent = title;
  $("dialog-body").replaceChildren(...content);
  if (!$("dialog").open) $("dialog").showModal();
}

watch(["runs"], ({ runs: { folder, all } }) => {
  const entries = all.map(({ name, agent, steps, verdict, saved }, at) => {
    const when = new Date(1000 * saved).toLocaleString(undefined, {
      dateStyle: "medium",
      timeStyle: "short",
    });
    return make(
      "button.run",
      { id: `run-${at}`, onclick: () => ask("open_run", `run-${at}`, { name }) },
      make("strong", {}, name),
      make("span.muted", {}, when),
      make("span.muted", {}, `${agent} · ${count(steps, "step")} · ${verdict}`),
    );
  });
  const none = `There are no maze runs in “${folder}” yet. Save one here, or train one on the command line.`;
  showDialog(
    "Open a run",
    make("p.muted", {}, all.length ? `The maze runs in “${folder}”, newest first.` : none),
    ...entries,
  );
});

watch(["opened"], ({ opened }) => {
  $("dialog").close();
  toast(`Opened ${opened}`);
});

function snippet(title, code) {
  async function copy({ target }) {
    await navigator.clipboard.writeText(code);
    target.textContent = "Copied";
  }
  const button = make("button", { onclick: copy, "aria-label": `Copy ${title}` }, "Copy");
  return [make("div.snippet-top", {}, make("h3", {}, title), button), make("pre", { tabindex: 0 }, code)];
}

watch(["snippets"], ({ snippets: { runs, isEdited }, design }) => {
  const promise = isEdited
    ? make(
        "p.problem",
        {},
        "This run was edited or extended as it trained, so no code gives it again. These train afresh on the maze as it is now.",
      )
    : make(
        "p.muted",
        {},
        "Either gives exactly the run that the studio finishes with, at whatever speed you watch it.",
      );
  const snippets = runs.flatMap(({ command, python }, at) => {
    const whose = runs.length > 1 ? ` for ${agentLabel(design, at)}` : "";
    return [...snippet(`Command${whose}`, command), ...snippet(`Python${whose}`, python)];
  });
  showDialog("Reproduce this run", promise, ...snippets);
});
