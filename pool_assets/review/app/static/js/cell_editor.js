// One cell's marks on the map: add, move, judge, delete, and check the cell.

import { COLOURS } from "./basemap.js";
import { complain, h, toast } from "./dom.js";

const ICON_PX = 34;
const WORLD = [
  [-85, -180],
  [85, -180],
  [85, 180],
  [-85, 180],
];

export function toneOf(mark) {
  if (mark.verdict) return { pool: "good", not_pool: "bad", unsure: "unsure" }[mark.verdict];
  return mark.is_pool ? "model" : mark.overruled ? "overruled" : "faint";
}

export class CellEditor {
  cell = null;
  marks = [];
  selected = null;
  history = [];
  #turn = 0;
  #dragging = false;

  // `changed` is called when the marks or the selection do.
  constructor(map, { api, signal }, changed) {
    Object.assign(this, { map, api, signal, changed });
    this.frame = L.layerGroup().addTo(map);
    this.layer = L.layerGroup().addTo(map);
    map.on("dblclick", ({ latlng }) => this.add(latlng));
    map.on("click", () => this.select(null));
  }

  async open(cell) {
    this.close();
    this.cell = cell;
    if (!(await this.#load())) return;
    const outline = L.geoJSON(this.ground, {
      style: { color: COLOURS.plain, weight: 2, fill: false },
      interactive: false,
    });
    const { type, coordinates } = this.ground;
    const rings = L.GeoJSON.coordsToLatLngs(
      type === "Polygon" ? coordinates : coordinates.flat(),
      1,
    );
    const veil = { stroke: false, fillColor: "#000", fillOpacity: 0.45, interactive: false };
    this.frame.addLayer(L.polygon([WORLD, ...rings], veil)).addLayer(outline);
    this.map.fitBounds(outline.getBounds(), { padding: [4, 4], animate: false });
  }

  close() {
    this.#turn += 1;
    Object.assign(this, { cell: null, ground: null, marks: [], selected: null });
    this.frame.clearLayers();
    this.layer.clearLayers();
  }

  // False if a later edit or another cell has made the answer useless.
  async #load() {
    const turn = ++this.#turn;
    await this.api.settled();
    const state = await this.api.get("cell", { cell: this.cell });
    if (turn !== this.#turn || this.signal.aborted || this.#dragging) return false;
    const { lon, lat } = this.selected ?? {};
    Object.assign(this, state);
    this.selected = this.marks.find((m) => Math.hypot(m.lon - lon, m.lat - lat) < 1e-8) ?? null;
    this.#draw();
    return true;
  }

  #draw() {
    this.layer.clearLayers();
    for (const mark of this.marks) {
      const icon = L.divIcon({ className: `mark ${toneOf(mark)}`, html: h(""), iconSize: ICON_PX });
      // A pan that starts on a faint or rejected mark must not make a pool of it.
      const draggable = mark.is_pool || mark.verdict === "unsure";
      const marker = L.marker([mark.lat, mark.lon], { icon, draggable, keyboard: false })
        .on("click", () => this.select(mark))
        .on("dblclick", () => this.judge(mark, { verdict: "pool" }))
        .on("contextmenu", () => this.judge(mark, { verdict: "delete" }))
        .on("dragstart", () => (this.#dragging = true))
        .on("dragend", () => this.#move(mark, marker.getLatLng()))
        .addTo(this.layer);
      mark.element = marker.getElement();
    }
    this.select(this.selected);
  }

  select(mark) {
    this.selected = mark;
    for (const other of this.marks) other.element?.classList.toggle("selected", other === mark);
    this.changed();
  }

  add({ lat, lng }) {
    if (!this.ground) return;
    const mark = { lon: lng, lat, score: null, inside: true };
    this.marks.push(mark);
    this.judge(mark, { verdict: "pool" });
  }

  #move(mark, { lat, lng }) {
    this.#dragging = false;
    this.judge(mark, { verdict: mark.verdict || "pool", moved_to: [lng, lat] });
  }

  judge(mark, change) {
    const edit = { place: [mark.lon, mark.lat], ...change };
    const [lon, lat] = change.moved_to ?? edit.place;
    const verdict = change.verdict === "delete" ? "not_pool" : change.verdict;
    const reason = change.reason ?? "";
    Object.assign(mark, { lon, lat, verdict, reason, is_pool: verdict === "pool" });
    this.selected = mark;
    this.#draw();
    this.#save("edit", { edit });
    this.#load().catch(complain);
  }

  check(checked) {
    return this.#save("check", { cell: this.cell, checked, candidates: this.candidates }).saved;
  }

  #save(path, body) {
    const action = this.api.save(path, { ...body, seen_revision: this.revision });
    this.history.push({ action, cell: this.cell });
    return action;
  }

  async undo() {
    const last = this.history.pop();
    if (!last) return toast("Nothing to undo.");
    await last.action.undo();
    await (last.cell === this.cell ? this.#load() : this.open(last.cell));
  }
}
