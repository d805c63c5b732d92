// Building and finding elements. Text is only ever set as text.

export const $ = (id) => document.getElementById(id);

// make("p.muted", { title: "…" }, "text", child)
export function make(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else element.setAttribute(name, value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

// These leave alone what is already right, so that a frame causes no needless layout.
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function setPressed(button, isPressed) {
  if (button.ariaPressed !== String(isPressed)) button.setAttribute("aria-pressed", isPressed);
}

const ICONS = {
  play: "M7 4l13 8-13 8z",
  pause: "M6 4h4v16H6zM14 4h4v16h-4z",
  theme: "M12 2a10 10 0 100 20 10 10 0 000-20zm0 2v16a8 8 0 000-16z",
  fold: "M2 4h20v16H2zm8 2v12h10V6z",
  look: "M10 2a8 8 0 104.700 14.500l5.800 5.800 1.800-1.800-5.800-5.800A8 8 0 0010 2zm0 2.200a5.800 5.800 0 110 11.600 5.800 5.800 0 010-11.600z",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", true);
  path.setAttribute("d", ICONS[name]);
  path.setAttribute("fill-rule", "evenodd");
  svg.append(path);
  return svg;
}

// A blank context that is sharp on any screen, and is drawn on in CSS pixels.
export function blankContext(canvas, width, height) {
  const [across, down] = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down)
    Object.assign(canvas, { width: across, height: down });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

// A box sends its value when it is left, and a tap on a button does not always leave it.
export function finishTyping() {
  if (document.activeElement.matches("input")) document.activeElement.blur();
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text]));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
