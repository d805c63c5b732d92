// One board: its heading, its canvas, and the agent and the cursor that move over it.

import { blankContext, make, setText } from "./dom.js";
import { drawPicture } from "./drawing.js";
import { listenForPainting } from "./strokes.js";

const KEYS = "Arrow keys move, Space paints, Delete rubs out, and Shift with an arrow paints a line.";
const MAX_PIXELS = 4096; // Along a canvas's side: a phone draws nothing on a larger one.

export class Board {
  constructor(className) {
    this.title = make("h2.dot");
    this.verdict = make("span.verdict");
    this.detail = make("p.detail");
    this.notice = make("p.notice", { role: "status", hidden: "" });
    this.canvas = make("canvas", { tabindex: 0, role: "application", "aria-label": `The maze. ${KEYS}` });
    this.agent = make("div.agent", { hidden: "" });
    this.cursor = make("div.cursor", { hidden: "" });
    this.done = make("div.done");
    this.sheet = make("div.sheet", {}, this.canvas, this.agent, this.cursor);
    this.frame = make("div.frame", { tabindex: -1 }, this.sheet);
    const room = make("div.room", {}, this.frame, this.notice);
    const top = make("div.board-top", {}, this.title, this.verdict);
    this.element = make(`section.card.board.${className}`, {}, top, this.detail, room, this.done);
    new ResizeObserver(([{ contentRect }]) => {
      this.room = contentRect;
      if (this.picture) this.draw(this.picture);
    }).observe(room);
    listenForPainting(this);
  }

  describe({ title, verdict = "", isOptimal = false, detail, notice, noticeKind = "", done = 0 }) {
    setText(this.title, title);
    setText(this.verdict, verdict);
    setText(this.detail, detail);
    setText(this.notice, notice ?? "");
    this.verdict.classList.toggle("optimal", isOptimal);
    Object.assign(this.notice, { hidden: !notice, className: `notice ${noticeKind}` });
    this.done.hidden = !done;
    this.done.style.setProperty("--done", `${(100 * done).toFixed(1)}%`);
  }

  draw(picture) {
    this.picture = picture;
    [this.rows, this.cols] = [picture.rows.length, picture.rows[0].length];
    if (!this.room?.width) return;
    const fits = Math.min(this.room.width / this.cols, this.room.height / this.rows);
    const largest = Math.min(9 * picture.theme.rem, MAX_PIXELS / devicePixelRatio / Math.max(this.rows, this.cols));
    this.size = Math.max(1, Math.floor(Math.min(fits * picture.zoom, largest) * devicePixelRatio)) / devicePixelRatio;
    const [width, height] = [this.cols * this.size, this.rows * this.size];
    const placing = `width:${width}px;height:${height}px;--cell:${this.size}px`;
    if (placing !== this.placing) this.sheet.style.cssText = this.placing = placing;
    const lift = drawPicture(blankContext(this.canvas, width, height), { ...picture, size: this.size });
    this.agent.style.top = `${-lift}px`;
    this.agent.classList.toggle("glides", Boolean(picture.move));
    this.put(this.agent, picture.move?.to ?? picture.agent);
  }

  scrollLike({ frame: { scrollLeft, scrollTop } }) {
    const { frame } = this;
    if (Math.hypot(frame.scrollLeft - scrollLeft, frame.scrollTop - scrollTop) > 1) frame.scrollTo(scrollLeft, scrollTop);
  }

  put(marker, cell) {
    marker.hidden = !(Number.isInteger(cell) && cell < this.rows * this.cols);
    if (!marker.hidden)
      marker.style.translate = `${(cell % this.cols) * 100}% ${Math.floor(cell / this.cols) * 100}%`;
  }
}
