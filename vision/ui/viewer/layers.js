// How each kind of layer is drawn, and what it says about a point. See layers.py for the fields.
// A view maps a panel's coordinates to the screen: screen = coordinate * scale + (left, top).

const HALO = "rgba(0,0,0,0.45)";
const FEW = 60; // up to this many shapes get a dark edge, which keeps them clear on any photo
const OUTLINE_SIDE = 900; // small label maps are enlarged to about this, for thin outlines

function format(value) {
  if (Number.isInteger(value) || Math.abs(value) >= 1000) return Math.round(value).toLocaleString("en");
  if (Math.abs(value) < 0.001) return value.toExponential(1);
  return String(Number(value.toPrecision(3)));
}

const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
const pixel = ([r, g, b], opacity) => (r | (g << 8) | (b << 16) | (Math.round(opacity * 255) << 24)) >>> 0;
const colourOf = (layer, i) => (Array.isArray(layer.colour) ? layer.colour[i] : layer.colour);
const answers = (layer) => layer.labels.length || layer.hover.length || layer.values.length;

function onScreen(view, corners, i = 0) {
  const x1 = corners[4 * i], y1 = corners[4 * i + 1], x2 = corners[4 * i + 2], y2 = corners[4 * i + 3];
  const { scale, left, top } = view;
  return [x1 * scale + left, y1 * scale + top, (x2 - x1) * scale, (y2 - y1) * scale];
}

function describe(layer, i) {
  const values = layer.values.map(([title, column]) => `${title}: ${format(column[i])}`);
  return [layer.hover[i] ?? layer.labels[i], ...values].filter(Boolean).join("\n");
}

// The cell of a rows x columns table laid over `extent`, or -1 outside it.
function cellAt(extent, rows, columns, x, y) {
  const column = Math.floor(((x - extent[0]) / (extent[2] - extent[0])) * columns);
  const row = Math.floor(((y - extent[1]) / (extent[3] - extent[1])) * rows);
  return row >= 0 && row < rows && column >= 0 && column < columns ? row * columns + column : -1;
}

function bitmap(width, height, fill) {
  const image = new ImageData(width, height);
  fill(new Uint32Array(image.data.buffer));
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

// Enlarged pixels are shown as squares once each is big enough to be looked at.
function drawBitmap(context, view, image, extent, smooth) {
  const box = onScreen(view, extent);
  context.imageSmoothingEnabled = smooth || box[2] / image.width < 3;
  context.imageSmoothingQuality = box[2] < image.width / 2 ? "medium" : "low";
  context.drawImage(image, ...box);
}

// Paint a label map with `inside(label)`, and with `edge(label, neighbour)` where that is not 0.
function outlined({ width, height }, labels, inside, edge) {
  const zoom = Math.max(1, Math.round(OUTLINE_SIDE / Math.max(width, height)));
  const wide = width * zoom;
  return bitmap(wide, height * zoom, (out) => {
    const block = (x, y, w, h, colour) => {
      for (let row = y; colour && row < y + h; row++) out.fill(colour, row * wide + x, row * wide + x + w);
    };
    for (let y = 0; y < height; y++) {
      const row = y * width, top = y * zoom;
      for (let x = 0, end = 1; x < width; x = end++) { // by runs of one label
        const here = labels[row + x];
        while (end < width && labels[row + end] === here) end++;
        block(x * zoom, top, (end - x) * zoom, zoom, inside(here));
        if (x > 0) block(x * zoom - 1, top, 2, zoom, edge(here, labels[row + x - 1]));
      }
      for (let x = 0, i = row; y > 0 && x < width; x++, i++)
        if (labels[i - width] !== labels[i]) block(x * zoom, top - 1, zoom, 2, edge(labels[i], labels[i - width]));
    }
  });
}

// A label that would cover an earlier one is left out; hovering still tells it.
function drawTag(context, view, text, x, y, colour) {
  const shown = text.length > 36 ? `${text.slice(0, 35)}…` : text;
  const width = context.measureText(shown).width + 8, height = 17;
  if (x > view.width || y > view.height + height) return;
  x = Math.max(0, Math.min(x, view.width - width));
  y = Math.max(y - height, 0, view.margin ? 0 : view.top);
  if (view.tags.some(([a, b, w]) => x < a + w && a < x + width && Math.abs(y - b) < height)) return;
  view.tags.push([x, y, width]);
  const [r, g, b] = rgb(colour);
  context.fillStyle = colour;
  context.beginPath();
  context.roundRect(x, y, width, height, 3);
  context.fill();
  context.fillStyle = 0.299 * r + 0.587 * g + 0.114 * b > 110 ? "#0b0d14" : "#fff";
  context.fillText(shown, x + 4, y + 12.5);
}

function strokeEach(context, layer, total, stroke) {
  context.setLineDash(layer.dashed ? [6, 4] : []);
  for (const halo of total <= FEW ? [true, false] : [false]) {
    context.lineWidth = layer.width + (halo ? 1.5 : 0);
    let current;
    for (let i = total - 1; i >= 0; i--) { // backwards, so that the first is on top
      const colour = halo ? HALO : colourOf(layer, i);
      if (colour !== current) context.strokeStyle = current = colour;
      stroke(i);
    }
  }
}

const KINDS = {
  BoxLayer: {
    draw(context, view, layer) {
      const total = layer.boxes.length / 4;
      context.globalAlpha = layer.fill;
      for (let i = 0; layer.fill && i < total; i++) {
        context.fillStyle = colourOf(layer, i);
        context.fillRect(...onScreen(view, layer.boxes, i));
      }
      context.globalAlpha = layer.opacity;
      if (layer.width) strokeEach(context, layer, total, (i) => context.strokeRect(...onScreen(view, layer.boxes, i)));
    },
    tags(context, view, layer) {
      layer.labels.forEach((text, i) => {
        const [x, y, width, height] = onScreen(view, layer.boxes, i);
        if (text && x + width > 0 && y + height > 0) drawTag(context, view, text, x - 1, y, colourOf(layer, i));
      });
    },
    probe(layer, x, y) {
      if (!answers(layer)) return null;
      const b = layer.boxes;
      let index = -1, rank = Infinity;
      for (let at = 0; at < b.length; at += 4) {
        if (x < b[at] || y < b[at + 1] || x > b[at + 2] || y > b[at + 3]) continue;
        // Among boxes of one size, the one centred nearest wins.
        const offset = Math.hypot(b[at] + b[at + 2] - 2 * x, b[at + 1] + b[at + 3] - 2 * y);
        const score = Math.sqrt((b[at + 2] - b[at]) * (b[at + 3] - b[at + 1])) + offset / 100;
        if (score < rank) [index, rank] = [at / 4, score];
      }
      return index < 0 ? null : { index, rank, text: describe(layer, index), box: b.slice(4 * index, 4 * index + 4) };
    },
  },

  Grid: {
    draw(context, view, { extent, rows, columns, colour, opacity }) {
      const [x, y, width, height] = onScreen(view, extent);
      Object.assign(context, { globalAlpha: opacity, fillStyle: colour });
      const line = Math.min(1, width / columns / 6, height / rows / 6);
      for (let i = 0; i <= columns; i++) context.fillRect(Math.round(x + (width * i) / columns), y, line, height);
      for (let i = 0; i <= rows; i++) context.fillRect(x, Math.round(y + (height * i) / rows), width, line);
    },
    probe({ extent, rows, columns }, x, y) {
      const index = cellAt(extent, rows, columns, x, y);
      if (index < 0) return null;
      const row = Math.floor(index / columns), column = index % columns;
      const width = (extent[2] - extent[0]) / columns, height = (extent[3] - extent[1]) / rows;
      const left = extent[0] + column * width, top = extent[1] + row * height;
      const box = [left, top, left + width, top + height];
      return { index, rank: Math.sqrt(width * height), text: `row ${row}, column ${column}`, box };
    },
  },

  Points: {
    draw(context, { scale, left, top }, layer) {
      Object.assign(context, { globalAlpha: layer.opacity, strokeStyle: HALO, lineWidth: 1 });
      for (let i = 0; i < layer.points.length / 2; i++) {
        context.fillStyle = colourOf(layer, i);
        context.beginPath();
        context.arc(layer.points[2 * i] * scale + left, layer.points[2 * i + 1] * scale + top, layer.radius, 0, 7);
        context.fill();
        if (layer.radius >= 3) context.stroke();
      }
    },
    tags(context, view, layer) {
      layer.labels.forEach((text, i) => {
        const x = layer.points[2 * i] * view.scale + view.left, y = layer.points[2 * i + 1] * view.scale + view.top;
        if (text && x > 0 && y > 0) drawTag(context, view, text, x + layer.radius, y - layer.radius, colourOf(layer, i));
      });
    },
    probe(layer, x, y, view) {
      if (!answers(layer)) return null;
      const reach = (layer.radius + 3) / view.scale;
      let index = -1, nearest = reach;
      for (let i = 0; i < layer.points.length / 2; i++) {
        const distance = Math.hypot(layer.points[2 * i] - x, layer.points[2 * i + 1] - y);
        if (distance < nearest) [index, nearest] = [i, distance];
      }
      if (index < 0) return null;
      const [px, py] = layer.points.slice(2 * index);
      return { index, rank: 0, text: describe(layer, index), box: [px - reach, py - reach, px + reach, py + reach] };
    },
  },

  Lines: {
    draw(context, view, layer) {
      Object.assign(context, { globalAlpha: layer.opacity, lineCap: "round" });
      strokeEach(context, layer, layer.lines.length / 4, (i) => {
        const [x, y, dx, dy] = onScreen(view, layer.lines, i);
        context.beginPath();
        context.moveTo(x, y);
        context.lineTo(x + dx, y + dy);
        const head = Math.min(5 + 2 * layer.width, Math.hypot(dx, dy)), angle = Math.atan2(dy, dx);
        for (const turn of layer.arrows ? [-0.5, 0.5] : []) {
          context.moveTo(x + dx, y + dy);
          context.lineTo(x + dx - head * Math.cos(angle + turn), y + dy - head * Math.sin(angle + turn));
        }
        context.stroke();
      });
    },
  },

  HeatMap: {
    paint({ raster, cells, range: [low, high], scale, fade }) {
      const stops = scale.map(rgb), span = high - low || 1;
      const zero = Math.min(Math.max(-low / span, 0), 1);
      const table = Uint32Array.from({ length: 256 }, (_, i) => {
        const at = (i / 255) * (stops.length - 1), stop = Math.min(Math.floor(at), stops.length - 2);
        const colour = stops[stop].map((c, k) => Math.round(c + (stops[stop + 1][k] - c) * (at - stop)));
        const strength = Math.abs(i / 255 - zero) / Math.max(zero, 1 - zero);
        return pixel(colour, fade ? Math.min(1, 3 * strength) : 1);
      });
      const slope = (255 * raster.unit) / span, start = 0.5 - (255 * low) / span;
      return bitmap(raster.width, raster.height, (out) => {
        for (let i = 0; i < out.length; i++) {
          const at = cells[i] * slope + start;
          out[i] = at >= 255 ? table[255] : at >= 0 ? table[at | 0] : at < 0 ? table[0] : 0; // or else it is NaN
        }
      });
    },
    draw(context, view, layer) {
      context.globalAlpha = layer.opacity;
      drawBitmap(context, view, layer.bitmap, layer.extent, layer.smooth);
    },
    probe({ extent, raster, cells, name }, x, y) {
      const value = cells[cellAt(extent, raster.height, raster.width, x, y)] * raster.unit;
      return Number.isNaN(value) ? null : { text: `${name || "value"}: ${format(value)}` };
    },
  },

  Regions: {
    paint({ raster, cells, groups, fills, highlight, colour, opacity }) {
      const labels = new Int32Array(cells);
      if (groups) for (let i = 0; i < labels.length; i++) labels[i] = groups[labels[i]];
      const total = highlight.reduce((most, [region]) => Math.max(most, region + 1), fills ? fills.length / 3 : 0);
      const inside = new Uint32Array(total), border = new Uint32Array(total);
      for (let i = 0; fills && i < fills.length / 3; i++) inside[i] = pixel(fills.subarray(3 * i, 3 * i + 3), opacity);
      for (const [region, tint] of highlight) {
        inside[region] = pixel(rgb(tint), fills ? 0.85 : 0.55);
        border[region] = pixel(rgb(tint), 1);
      }
      const line = colour ? pixel(rgb(colour), 0.75) : 0;
      const at = (table, label) => (label < total ? table[label] : 0);
      return outlined(raster, labels, (label) => at(inside, label), (a, b) => at(border, a) || at(border, b) || line);
    },
    draw: (context, view, layer) => drawBitmap(context, view, layer.bitmap, layer.extent),
    probe({ extent, raster, cells, groups, hover }, x, y) {
      const label = cells[cellAt(extent, raster.height, raster.width, x, y)];
      if (label === undefined) return null;
      const index = groups ? groups[label] : label;
      return { index, rank: Number.MAX_VALUE, text: hover[index] };
    },
  },

  MaskLayer: {
    paint({ raster, cells, colour, fill, outline }) {
      const tint = pixel(rgb(colour), fill), line = outline ? pixel(rgb(colour), 1) : 0;
      return outlined(raster, cells, (on) => (on ? tint : 0), () => line);
    },
    draw: (context, view, layer) => drawBitmap(context, view, layer.bitmap, layer.extent),
  },
};
