// All that the page knows: the server's latest message on each topic, and this tab's own choices.

export const state = {};

const watchers = [];
const changed = new Set();
let painted = null;

// Call `render` in any animation frame in which one of the topics has changed.
export function watch(topics, render) {
  watchers.push({ topics, render });
}

// Resolves once the change is on the screen.
export function update(changes) {
  Object.assign(state, changes);
  for (const topic in changes) changed.add(topic);
  painted ??= new Promise(requestAnimationFrame).then(renderAll);
  return painted;
}

function renderAll() {
  painted = null;
  if (!state.design || !state.status) return;
  const due = watchers.filter(({ topics }) => topics.some((topic) => changed.has(topic)));
  changed.clear();
  for (const { render } of due) render(state);
}

// A test of whether its arguments differ from those of its last call, so that no work is done twice.
export function changeTest() {
  let last;
  return (...values) => {
    const before = last;
    last = JSON.stringify(values);
    return last !== before;
  };
}

// What is kept outlives a reload, and belongs to this tab alone.
export const kept = (name) => JSON.parse(sessionStorage.getItem(name));
export const keep = (name, value) => sessionStorage.setItem(name, JSON.stringify(value));

export function choose(choices) {
  keep("choices", { ...kept("choices"), ...choices });
  update(choices);
}

update({ view: "values", brush: "#", panel: "charts", folded: false, zoom: 1, history: [], ...kept("choices") });
update({ frame: { runs: [] } });
