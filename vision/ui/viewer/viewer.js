// The viewer's panels, zoom, pointer and legend. It is served joined to the other scripts here.
// Text reaches the page only through textContent and fillText, so it is never markup.

const MAX_ZOOM = 64;
const BRUSH_RADIUS = 7; // screen pixels
const DRAG_THRESHOLD = 4;
const RETRY_MILLISECONDS = 400;
const OFF_SCREEN_MILLISECONDS = 200; // how long a viewer that is scrolled away lets the others go first
const FONT = "600 12px system-ui, sans-serif";
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

function element(tag, className, parent, text = "") {
  const node = Object.assign(document.createElement(tag), { className, textContent: text });
  parent?.append(node);
  return node;
}

function commonest(values) {
  return [...Map.groupBy(values, (value) => value).values()].sort((a, b) => b.length - a.length)[0][0];
}

function drawPanel(context, view, panel) {
  const extent = [0, 0, panel.width, panel.height];
  context.fillStyle = "rgba(128,134,155,0.16)";
  if (panel.margin) context.fillRect(...onScreen(view, panel.world));
  if (panel.bitmap) drawBitmap(context, view, panel.bitmap, extent);
  context.fillStyle = `rgba(0,0,0,${panel.dim})`;
  if (panel.dim) context.fillRect(...onScreen(view, extent));
  view = { ...view, margin: panel.margin, tags: [] };
  context.font = FONT;
  for (const [step, layers] of [["draw", panel.layers], ["tags", panel.layers.toReversed()]])
    for (const layer of layers) {
      context.save();
      if (step === "draw") {
        context.beginPath();
        context.rect(...onScreen(view, panel.world));
        context.clip();
      }
      KINDS[layer.kind][step]?.(context, view, layer);
      context.restore();
    }
}

function sized(canvas, width, height) {
  const ratio = window.devicePixelRatio;
  const wanted = { width: Math.round(width * ratio), height: Math.round(height * ratio) };
  if (canvas.width !== wanted.width || canvas.height !== wanted.height) Object.assign(canvas, wanted);
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(ratio, ratio);
  return context;
}

class Viewer {
  constructor(parent) {
    this.root = element("div", "viewer", parent);
    this.grid = element("div", "panels", this.root);
    const foot = element("div", "foot", this.root);
    this.legend = element("div", "legend", foot);
    this.tools = element("div", "tools", foot);
    this.tip = element("div", "tip", this.root);
    this.tip.hidden = true;
    this.cells = [];
    this.panels = [];
    this.media = [new Map(), new Map()]; // of the last two redraws, so that going back costs nothing
    this.resetZoom();
    this.button("−", "Zoom out", () => this.zoomBy(1 / 1.6)).classList.add("zoom");
    this.button("+", "Zoom in (or Ctrl and scroll, or pinch); drag to move", () => this.zoomBy(1.6)).classList.add("zoom");
    this.fitButton = this.button("Fit", "Show the whole picture", () => this.zoomBy(0));
    this.button("PNG", "Download as PNG", () => download(this));
    new ResizeObserver(() => this.grid.clientWidth !== this.drawnWidth && this.draw()).observe(this.grid);
    new IntersectionObserver((changes) => (this.isOnScreen = changes.at(-1).isIntersecting)).observe(this.grid);
  }

  button(text, title, onclick) {
    return Object.assign(element("button", "", this.tools, text), { title, ariaLabel: title, onclick });
  }

  resetZoom() {
    this.zoom = { factor: 1, x: 0.5, y: 0.5 }; // the centre is a share of the panel, so all panels follow it
  }

  async update(message, send) {
    this.send = send;
    const { text: signature, file } = openMessage(message);
    if (signature === this.signature) return;
    this.signature = signature;
    this.root.ariaBusy = "true";
    const data = JSON.parse(signature);
    if (!this.panels.length) this.arrange(data); // hold the room while the first pictures load
    else if (!this.isOnScreen) await pause(OFF_SCREEN_MILLISECONDS);
    if (signature !== this.signature) return;
    const used = new Map();
    const once = (key, make) => used.set(key, used.get(key) ?? this.media[0].get(key) ?? this.media[1].get(key) ?? make()).get(key);
    let panels;
    try {
      panels = await Promise.all(data.panels.map((panel) => this.load(panel, file, once)));
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
      // Between the start of a rerun and its drawing this viewer, the server may drop the files.
      await pause(RETRY_MILLISECONDS);
      if (signature !== this.signature || !this.root.isConnected) return;
      this.signature = null;
      return this.update(message, this.send);
    }
    if (signature !== this.signature) return;
    if (data.picture !== this.data.picture) this.resetZoom();
    this.media = [used, this.media[0]];
    this.panels = panels;
    this.arrange(data);
    this.writeLegend();
    this.draw();
    this.root.ariaBusy = "false";
  }

  async load(panel, file, once) {
    const room = panel.margin * Math.max(panel.width, panel.height);
    const world = [-room, -room, panel.width + room, panel.height + room];
    const picture = panel.image && once(panel.image, async () => createImageBitmap(new Blob([await file(panel.image)])));
    const layers = panel.layers.map(async (sent) => {
      const layer = { extent: [0, 0, panel.width, panel.height], ...sent };
      for (const name of ["boxes", "points", "lines", "extent", "groups", "fills"])
        if (name in sent) layer[name] = unpack(sent[name]);
      layer.values = sent.values?.map(([title, column]) => [title, unpack(column)]);
      if (sent.raster) {
        const { url, kind } = sent.raster;
        layer.cells = await once(url + kind, async () => CELLS[kind](await file(url)));
        layer.bitmap = once(JSON.stringify(sent), () => KINDS[layer.kind].paint(layer));
      }
      return layer;
    });
    const [bitmap, ...loaded] = await Promise.all([picture, ...layers]);
    return { ...panel, world, bitmap, layers: loaded, signature: JSON.stringify(panel) };
  }

  arrange(data) {
    this.data = data;
    this.root.className = `viewer ${data.tile ? "strip" : "large"} tool-${data.tool ?? "none"}`;
    this.grid.style.gridTemplateColumns = data.tile
      ? `repeat(auto-fill, minmax(min(${data.tile}px, 100%), 1fr))`
      : `repeat(${data.columns}, minmax(0, 1fr))`;
    while (this.cells.length > data.panels.length) this.cells.pop().figure.remove();
    while (this.cells.length < data.panels.length) this.cells.push(this.makeCell(this.cells.length));
    data.panels.forEach((panel, i) => {
      const { figure, title, stage, caption } = this.cells[i];
      const room = 2 * panel.margin * Math.max(panel.width, panel.height);
      figure.classList.toggle("selected", i === data.selected);
      figure.classList.toggle("keyed", Boolean(panel.colour));
      figure.style.setProperty("--key", panel.colour ?? "transparent");
      title.textContent = title.title = panel.title;
      caption.textContent = panel.caption;
      stage.style.aspectRatio = `${panel.width + room} / ${panel.height + room}`;
      stage.style.maxHeight = `clamp(${data.height}px, ${data.height / 13}vw, ${data.height * 1.4}px)`;
      const isButton = data.tile && data.tool;
      stage.role = isButton ? "button" : "img";
      stage.tabIndex = isButton ? 0 : -1;
      stage.ariaLabel = panel.title || panel.caption || "Picture";
    });
  }

  makeCell(index) {
    const figure = element("figure", "", this.grid);
    const title = element("div", "title", figure);
    const stage = element("div", "stage", figure);
    const cell = { index, figure, title, stage, canvas: element("canvas", "", stage), overlay: element("canvas", "", stage) };
    cell.caption = element("figcaption", "", figure);
    stage.onpointerdown = (event) => this.press(cell, event);
    stage.onpointermove = (event) => this.move(cell, event);
    stage.onpointerup = (event) => this.release(cell, event);
    stage.onpointerleave = stage.onpointercancel = () => this.leave();
    stage.onkeydown = (event) => {
      if (stage.role !== "button" || !["Enter", " "].includes(event.key)) return;
      event.preventDefault();
      this.emit(cell, { kind: "click", x: 0, y: 0 });
    };
    stage.addEventListener("wheel", (event) => {
      // A plain wheel scrolls the page. A pinch arrives as a wheel with Ctrl held.
      if (this.data.tile || !cell.view || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      this.zoomBy(Math.exp(-clamp(event.deltaY, -40, 40) / 100), cell, event);
    }, { passive: false });
    return cell;
  }

  writeLegend() {
    const entries = new Map();
    const named = this.data.tile ? [] : this.panels.flatMap((panel) => panel.layers).filter((layer) => layer.name);
    for (const layer of named) {
      const { name, range, scale, dashed, boxes, points, lines } = layer;
      if (scale) entries.set(name + range, { name, range, scale });
      else if ((boxes ?? points ?? lines)?.length !== 0 && layer.colour && !entries.has(name))
        entries.set(name, { name, colour: commonest([layer.colour].flat()), dashed });
    }
    for (const [name, colour] of this.data.legend) entries.set(name, { name, colour });
    this.entries = [...entries.values()];
    this.legend.replaceChildren();
    for (const { name, colour, dashed, range, scale } of this.entries) {
      const item = element("span", "entry", this.legend);
      if (scale) {
        item.append(name, element("small", "", null, format(range[0])));
        element("i", "bar", item).style.background = `linear-gradient(to right, ${scale})`;
        element("small", "", item, format(range[1]));
      } else {
        element("i", dashed ? "swatch dashed" : "swatch", item).style.color = colour;
        item.append(name);
      }
    }
    if (this.data.hint) element("span", "hint", this.legend, this.data.hint);
  }

  viewOf({ world }, width, height) {
    const wide = world[2] - world[0], high = world[3] - world[1];
    const scale = Math.min(width / wide, height / high) * this.zoom.factor;
    const place = (room, length, centre) =>
      length <= room ? (room - length) / 2 : clamp(room / 2 - centre * length, room - length, 0);
    const left = place(width, wide * scale, this.zoom.x) - world[0] * scale;
    const top = place(height, high * scale, this.zoom.y) - world[1] * scale;
    return { scale, left, top, width, height };
  }

  draw() {
    this.drawnWidth = this.grid.clientWidth;
    if (!this.drawnWidth) return; // in a closed tab or expander
    const sizes = this.cells.map(({ stage }) => [stage.clientWidth, stage.clientHeight]);
    this.panels.forEach((panel, i) => {
      const cell = this.cells[i];
      cell.view = this.viewOf(panel, ...sizes[i]);
      const shown = panel.signature + JSON.stringify([cell.view, window.devicePixelRatio]);
      if (shown !== cell.shown) drawPanel(sized(cell.canvas, ...sizes[i]), cell.view, panel);
      cell.shown = shown;
    });
    this.root.classList.toggle("zoomed", this.zoom.factor > 1);
    this.fitButton.hidden = this.zoom.factor === 1;
    if (!this.drag) this.leave();
  }

  drawSoon() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  }

  // Put the point `at` of a panel under the screen position (x, y), at the zoom `factor`.
  moveView(cell, factor, at, x, y) {
    const { world } = this.panels[cell.index], { width, height } = cell.view;
    this.zoom.factor = clamp(factor, 1, MAX_ZOOM);
    const { scale } = this.viewOf(this.panels[cell.index], width, height);
    this.zoom.x = clamp((at[0] + (width / 2 - x) / scale - world[0]) / (world[2] - world[0]), 0, 1);
    this.zoom.y = clamp((at[1] + (height / 2 - y) / scale - world[1]) / (world[3] - world[1]), 0, 1);
    this.drawSoon();
  }

  zoomBy(step, cell = this.cells[0], event = null) {
    if (!cell?.view) return;
    const { width, height, left, top, scale } = cell.view;
    const [x, y] = event ? [event.offsetX, event.offsetY] : [width / 2, height / 2];
    this.moveView(cell, this.zoom.factor * step, [(x - left) / scale, (y - top) / scale], x, y);
  }

  pointOf({ view }, event) {
    return [(event.offsetX - view.left) / view.scale, (event.offsetY - view.top) / view.scale];
  }

  // What the layers say about a point: the smallest item there, and every map's value.
  probe(cell, [x, y]) {
    let item = null;
    const notes = [];
    for (const layer of this.panels[cell.index].layers) {
      const found = KINDS[layer.kind].probe?.(layer, x, y, cell.view);
      if (found && found.index === undefined) notes.push(found.text);
      else if (found && (!item || found.rank <= item.rank)) item = { ...found, layer: layer.name };
    }
    return { item, text: [item?.text, ...notes].filter(Boolean).join("\n") };
  }

  press(cell, event) {
    if (!cell.view || event.button > 1) return;
    const { tool } = this.data;
    const draws = (tool === "box" || tool === "brush") && event.button === 0 && !event.shiftKey;
    const start = this.pointOf(cell, event);
    this.drag = { mode: draws ? tool : "pan", points: [start], x: event.offsetX, y: event.offsetY, moved: false };
    cell.stage.setPointerCapture(event.pointerId);
  }

  move(cell, event) {
    if (!cell.view) return;
    const point = this.pointOf(cell, event), { drag } = this;
    if (!drag) return this.hover(cell, point, event);
    drag.moved ||= Math.hypot(event.offsetX - drag.x, event.offsetY - drag.y) > DRAG_THRESHOLD;
    if (!drag.moved) return;
    this.clearMarks();
    if (drag.mode === "pan") return this.moveView(cell, this.zoom.factor, drag.points[0], event.offsetX, event.offsetY);
    drag.points.push(point);
    const context = this.mark(cell), { scale, left, top } = cell.view;
    Object.assign(context, { strokeStyle: this.data.pen, lineWidth: 2, lineCap: "round", lineJoin: "round" });
    if (drag.mode === "box") return context.strokeRect(...onScreen(cell.view, [...drag.points[0], ...point]));
    context.lineWidth = 2 * BRUSH_RADIUS;
    for (const [x, y] of drag.points) context.lineTo(x * scale + left, y * scale + top);
    context.stroke();
  }

  release(cell, event) {
    const { drag } = this;
    this.drag = null;
    if (!drag || !this.data.tool || event.button) return;
    const { width, height, world } = this.panels[cell.index];
    const [x, y] = this.pointOf(cell, event), [x0, y0] = drag.points[0];
    if (drag.mode === "brush") {
      this.emit(cell, { kind: "stroke", points: drag.points, radius: BRUSH_RADIUS / cell.view.scale });
    } else if (drag.mode === "box" && drag.moved) {
      const box = [Math.min(x0, x), Math.min(y0, y), Math.max(x0, x), Math.max(y0, y)]
        .map((value, i) => clamp(value, 0, i % 2 ? height : width));
      if (box[2] > box[0] && box[3] > box[1]) this.emit(cell, { kind: "box", box });
    } else if (!drag.moved && (this.data.tile || cellAt(world, 1, 1, x, y) === 0)) {
      const { item } = this.probe(cell, [x, y]);
      // Kept just inside the picture, so that a page can index a map with it.
      const inside = { x: clamp(x, 0, width * (1 - 1e-6)), y: clamp(y, 0, height * (1 - 1e-6)) };
      this.emit(cell, { kind: "click", ...inside, layer: item?.layer, index: item?.index });
    }
  }

  emit(cell, event) {
    this.send("event", { ...event, panel: cell.index, picture: this.data.picture });
  }

  hover(cell, point, event) {
    this.clearMarks();
    const panel = this.panels[cell.index];
    if (cellAt(panel.world, 1, 1, ...point) < 0) return;
    const { item, text } = this.probe(cell, point);
    if (item?.box) {
      const context = this.mark(cell), box = onScreen(cell.view, item.box);
      context.fillStyle = "rgba(255,255,255,0.16)";
      context.fillRect(...box);
      this.outline(context, () => context.strokeRect(...box));
    }
    // The same spot is ringed in the other panels, and the brush shows its size in this one.
    for (const other of this.data.tile ? [] : this.cells) {
      if (other === cell && this.data.tool !== "brush") continue;
      const { width, height } = this.panels[other.index], { scale, left, top } = other.view;
      const context = this.mark(other);
      context.beginPath();
      context.arc((point[0] / panel.width) * width * scale + left, (point[1] / panel.height) * height * scale + top, BRUSH_RADIUS, 0, 7);
      this.outline(context, () => context.stroke());
    }
    if (!text) return;
    Object.assign(this.tip, { textContent: text, hidden: false });
    const frame = this.root.getBoundingClientRect();
    const x = event.clientX - frame.left, y = event.clientY - frame.top;
    const { offsetWidth: wide, offsetHeight: high } = this.tip;
    this.tip.style.left = `${Math.max(0, x + 14 + wide > frame.width ? x - 14 - wide : x + 14)}px`;
    this.tip.style.top = `${y + 14 + high > frame.height ? y - 14 - high : y + 14}px`;
  }

  outline(context, stroke) {
    for (const [strokeStyle, lineWidth] of [[HALO, 4], ["#fff", 2]]) {
      Object.assign(context, { strokeStyle, lineWidth });
      stroke();
    }
  }

  mark(cell) {
    cell.marked ??= sized(cell.overlay, cell.view.width, cell.view.height);
    cell.overlay.hidden = false;
    return cell.marked;
  }

  clearMarks() {
    this.tip.hidden = true;
    for (const cell of this.cells) {
      cell.overlay.hidden = true;
      cell.marked = null;
    }
  }

  leave() {
    this.drag = null;
    this.clearMarks();
  }
}

// Streamlit calls this at each rerun. The viewer lives on, which keeps its zoom and its pictures.
export default function ({ data, parentElement, setTriggerValue }) {
  parentElement.viewer ??= new Viewer(parentElement);
  parentElement.viewer.update(data, setTriggerValue);
}
