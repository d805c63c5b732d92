// An error goes beside the control that caused it. Other notices are shown for a while under the header.

import { $, make } from "./dom.js";
import { watch } from "./state.js";

let timer;

export function toast(text, isProblem = false) {
  Object.assign($("toast"), { textContent: text, className: isProblem ? "problem" : "", hidden: false });
  clearTimeout(timer);
  timer = setTimeout(() => ($("toast").hidden = true), isProblem ? 9000 : 6000);
}

export function showProblem({ at, message }) {
  const control = $(at);
  clearProblem(at);
  if (!control?.offsetParent || !control.closest("aside, dialog")) return toast(message, true);
  const note = make("p.problem", { id: `${at}-problem`, role: "alert" }, message);
  (control.closest(".field") ?? control).after(note);
  control.setAttribute("aria-invalid", true);
  control.setAttribute("aria-describedby", note.id);
  note.scrollIntoView({ block: "nearest" });
}

export function clearProblem(at) {
  $(`${at}-problem`)?.remove();
  for (const name of ["aria-invalid", "aria-describedby"]) $(at)?.removeAttribute(name);
}

export function clearProblems() {
  for (const note of document.querySelectorAll("[id$='-problem']")) clearProblem(note.id.slice(0, -8));
}

watch(["notice"], ({ notice }) => toast(notice));
watch(["design"], clearProblems);
watch(["problem"], ({ problem }) => showProblem(problem));
