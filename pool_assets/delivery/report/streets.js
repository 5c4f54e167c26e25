// Street names, and the roads themselves for where the map has no sharp imagery.

import { data } from "./data.js";
import { xOf, yOf } from "./ground.js";

const STEP_DEG = 1e-5;
const ROAD_WIDTH_M = 9;
const MAP_FONT = "600 12px system-ui, sans-serif";
const NAMES_FROM_PX_PER_M = 0.2;
const SHORTEST_NAMED_PX = 36;
// A name may be this many times as long as its stretch of street.
const MOST_OVERHANG = 1.8;
const SAME_NAME_APART_PX = 420;
const NAME_CELL_PX = 14;

/** Each straight stretch: its middle, the step from there to one end, and that step's length. */
function readStretches() {
  const found = [];
  let [lon, lat] = [0, 0];
  for (const [name, ...steps] of data.streets) {
    let from = null;
    for (let at = 0; at < steps.length; at += 2) {
      [lon, lat] = [lon + steps[at], lat + steps[at + 1]];
      const to = [xOf(lon * STEP_DEG), yOf(lat * STEP_DEG)];
      if (from) {
        const [dx, dy] = [(to[0] - from[0]) / 2, (to[1] - from[1]) / 2];
        found.push({ name, x: to[0] - dx, y: to[1] - dy, dx, dy, halfM: Math.hypot(dx, dy) });
      }
      from = to;
    }
  }
  return found;
}

const stretches = readStretches();
const stretchesIn = (view) => stretches.filter(({ x, y, halfM }) => view.reaches(x, y, halfM));

export function drawRoads(pen, view) {
  pen.beginPath();
  for (const { x, y, dx, dy } of stretchesIn(view)) {
    pen.moveTo(...view.pixelOf(x - dx, y - dy));
    pen.lineTo(...view.pixelOf(x + dx, y + dy));
  }
  const lineWidth = Math.max(1, ROAD_WIDTH_M * view.scale);
  Object.assign(pen, { strokeStyle: "#fff", lineCap: "round", lineWidth });
  pen.stroke();
}

/** Text with a halo: light on imagery, and dark on plain ground. */
export function writeOnMap(pen, text, [x, y], angle, onImagery) {
  pen.save();
  pen.translate(x, y);
  pen.rotate(angle);
  [pen.fillStyle, pen.strokeStyle] = onImagery ? ["#fff", "#000c"] : ["#33424a", "#fffd"];
  Object.assign(pen, { font: MAP_FONT, textAlign: "center", textBaseline: "middle" });
  Object.assign(pen, { lineWidth: 3, lineJoin: "round" });
  pen.strokeText(text, 0, 0);
  pen.fillText(text, 0, 0);
  pen.restore();
}

/** Where on a stretch a name of this width lies nearest the middle of the view. */
function anchorOn({ x, y, dx, dy, halfM }, widthPx, view) {
  const [left, top] = view.pixelOf(x, y);
  const [east, south] = [dx / halfM, dy / halfM];
  const roomPx = Math.max(0, halfM * view.scale - widthPx / 2);
  const towardsPx = (view.width / 2 - left) * east + (view.height / 2 - top) * south;
  const alongPx = Math.max(-roomPx, Math.min(roomPx, towardsPx));
  return [left + alongPx * east, top + alongPx * south];
}

/** The cells of a coarse grid that a name covers. */
function cellsUnder([x, y], angle, widthPx) {
  const cells = [];
  for (let along = -widthPx / 2; along <= widthPx / 2; along += NAME_CELL_PX / 2) {
    const [column, row] = [x + along * Math.cos(angle), y + along * Math.sin(angle)].map((px) =>
      Math.floor(px / NAME_CELL_PX),
    );
    cells.push(row * 4096 + column);
  }
  return cells;
}

/** Names go on from the middle of the view outwards, wherever they touch no other. */
export function drawStreetNames(pen, view, onImagery) {
  if (view.scale < NAMES_FROM_PX_PER_M) return;
  pen.font = MAP_FONT;
  const apartPx = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
  const names = stretchesIn(view)
    .filter(({ halfM }) => 2 * halfM * view.scale >= SHORTEST_NAMED_PX)
    .flatMap((stretch) => {
      const { name, dx, dy, halfM } = stretch;
      const widthPx = pen.measureText(name).width;
      if (widthPx > MOST_OVERHANG * 2 * halfM * view.scale) return [];
      const anchor = anchorOn(stretch, widthPx, view);
      const offPx = apartPx(anchor, [view.width / 2, view.height / 2]);
      return [{ name, widthPx, anchor, offPx, angle: Math.atan(dy / dx) }];
    })
    .sort((a, b) => a.offPx - b.offPx);
  const [taken, written] = [new Set(), []];
  for (const { name, widthPx, anchor, angle } of names) {
    const cells = cellsUnder(anchor, angle, widthPx);
    const repeats = (other) =>
      other.name === name && apartPx(other.anchor, anchor) < SAME_NAME_APART_PX;
    if (cells.some((cell) => taken.has(cell)) || written.some(repeats)) continue;
    for (const cell of cells) {
      for (const step of [0, 1, -1, 4096, -4096]) taken.add(cell + step);
    }
    written.push({ name, anchor });
    writeOnMap(pen, name, anchor, angle, onImagery);
  }
}
