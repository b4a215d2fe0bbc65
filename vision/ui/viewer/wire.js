// Reading what wire.py sends.

class Unavailable extends Error {}

// A message's JSON, and a function that gives the bytes of any file that it names.
function openMessage(bytes) {
  const first = bytes.indexOf(10), second = bytes.indexOf(10, first + 1), decoder = new TextDecoder();
  const attached = new Map();
  let at = second + 1;
  for (const [url, length] of JSON.parse(decoder.decode(bytes.subarray(first, second))))
    attached.set(url, bytes.subarray(at, (at += length)));
  async function file(url) {
    if (attached.has(url)) return new Uint8Array(attached.get(url)).buffer;
    // Relative to the page, which keeps it right under a base URL path.
    const response = await fetch(`.${url}`).catch(() => null);
    if (!response?.ok) throw new Unavailable(url);
    return response.arrayBuffer();
  }
  return { text: decoder.decode(bytes.subarray(0, first)), file };
}

function unpack(text) {
  const raw = atob(text);
  const bytes = new Uint8Array(raw.length);
  for (let i = 0; i < raw.length; i++) bytes[i] = raw.charCodeAt(i);
  return new Float32Array(bytes.buffer);
}

// The value of every float16, by its bits. A table is quicker than Float16Array, and older.
const FLOAT16 = new Float32Array(65536).map((_, bits) => {
  const exponent = (bits >> 10) & 31, fraction = (bits & 1023) / 1024;
  const size = exponent === 31 ? NaN : exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14;
  return bits >> 15 ? -size : size;
});

// For each kind of raster, what turns its file into one number for each cell.
const CELLS = {
  uint8: (buffer) => new Uint8Array(buffer),
  uint16: (buffer) => new Uint16Array(buffer),
  uint32: (buffer) => new Uint32Array(buffer),
  bits(buffer) {
    const packed = new Uint8Array(buffer), cells = new Uint8Array(8 * packed.length);
    for (let i = 0; i < cells.length; i++) cells[i] = (packed[i >> 3] >> (i & 7)) & 1;
    return cells;
  },
  float16(buffer) {
    const halves = new Uint16Array(buffer), cells = new Float32Array(halves.length);
    for (let i = 0; i < cells.length; i++) cells[i] = FLOAT16[halves[i]];
    return cells;
  },
};
