// One cell's marks on the map: add, move, judge and delete them.

import { COLOURS } from "./basemap.js";
import { complain, h, toast } from "./dom.js";
import { TONES } from "./verdicts.js";

const ICON_PX = 34;
// A double click within a mark's own object, held between these, means that mark.
const [LEAST_REACH_M, MOST_REACH_M] = [2.5, 5];
const WORLD = [
  [-85, -180],
  [85, -180],
  [85, 180],
  [-85, 180],
];

export function toneOf(mark) {
  if (mark.verdict) return TONES[mark.verdict];
  return mark.is_pool ? "model" : mark.overruled ? "overruled" : "faint";
}

export class CellEditor {
  // The cell that is on screen. It changes only once the next one has arrived.
  cell = null;
  marks = [];
  selected = null;
  #turn = 0;
  #dragging = false;

  // `changed` is called when the marks or the selection do; `saved`, with each change's action.
  constructor(map, api, { changed, saved }) {
    Object.assign(this, { map, api, changed, saved });
    this.frame = L.layerGroup().addTo(map);
    this.layer = L.layerGroup().addTo(map);
    map.on("dblclick", ({ latlng }) => this.#addOrConfirm(latlng));
    map.on("click", () => this.select(null));
  }

  keys() {
    return this.cell ? [`cell:${this.cell}`] : [];
  }

  lose(keys) {
    if (!keys.has(this.keys()[0])) return;
    toast("This tab was out of touch, so another reviewer has its cell.");
    this.close();
  }

  // `state` is the server's answer to `open-cell`.
  open(state) {
    this.close();
    Object.assign(this, state);
    const { type, coordinates } = this.ground;
    const rings = L.GeoJSON.coordsToLatLngs(
      type === "Polygon" ? coordinates : coordinates.flat(),
      1,
    );
    const veil = { stroke: false, fillColor: "#000", fillOpacity: 0.45, interactive: false };
    const style = { color: COLOURS.plain, weight: 2, fill: false };
    const outline = L.geoJSON(this.ground, { style, interactive: false });
    this.frame.addLayer(L.polygon([WORLD, ...rings], veil)).addLayer(outline);
    this.bounds = outline.getBounds();
    this.map.fitBounds(this.bounds, { padding: [4, 4], animate: false });
    this.#draw();
  }

  close() {
    this.#turn += 1;
    this.#dragging = false;
    Object.assign(this, { cell: null, marks: [], selected: null });
    this.frame.clearLayers();
    this.layer.clearLayers();
    this.changed();
  }

  async reload() {
    const turn = ++this.#turn;
    await this.api.settled();
    if (turn !== this.#turn) return;
    const state = await this.api.get("cell", { cell: this.cell });
    // A later edit, or another cell, has made the answer useless.
    if (turn !== this.#turn || this.#dragging) return;
    const { lon, lat } = this.selected ?? {};
    // The cell stays tied to the model whose marks the reviewer has been through.
    Object.assign(this, { marks: state.marks, revision: state.revision });
    this.selected = this.marks.find((m) => Math.hypot(m.lon - lon, m.lat - lat) < 1e-8) ?? null;
    this.#draw();
  }

  #draw() {
    this.layer.clearLayers();
    for (const mark of this.marks) {
      const icon = L.divIcon({ className: `mark ${toneOf(mark)}`, html: h(""), iconSize: ICON_PX });
      // A pan that starts on a faint or rejected mark must not make a pool of it.
      const draggable = mark.is_pool || mark.verdict === "unsure";
      const marker = L.marker([mark.lat, mark.lon], { icon, draggable, keyboard: false })
        .on("click", () => this.select(mark))
        .on("dblclick", (event) =>
          this.#addOrConfirm(this.map.mouseEventToLatLng(event.originalEvent)),
        )
        .on("contextmenu", () => this.judge(mark, { verdict: "delete" }))
        .on("dragstart", () => {
          this.#dragging = true;
        })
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

  // A ring is the same size at every zoom, so it is the ground that decides.
  #addOrConfirm(place) {
    if (!this.cell) return;
    const distanceM = (mark) => place.distanceTo([mark.lat, mark.lon]);
    const reachM = (mark) => Math.min(Math.max(mark.size_m / 2, LEAST_REACH_M), MOST_REACH_M);
    const under = this.marks.filter((mark) => distanceM(mark) <= reachM(mark));
    let [mark] = under.sort((a, b) => distanceM(a) - distanceM(b));
    if (!mark) {
      mark = { lon: place.lng, lat: place.lat, score: null, size_m: null, inside: true };
      this.marks.push(mark);
    }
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
    const is_pool = verdict === "unsure" ? mark.is_pool : verdict === "pool";
    this.selected = Object.assign(mark, { reason: "" }, change, { lon, lat, verdict, is_pool });
    this.save("edit", { edit });
    this.#draw();
    this.reload().catch(complain);
  }

  save(path, change) {
    const action = this.api.save(path, { ...change, seen_revision: this.revision }, this.keys());
    this.saved(action);
    return action;
  }
}
