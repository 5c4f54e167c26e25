// The map. Leaflet pans, zooms and lays out the ground. One canvas holds the pools and the streets,
// since a county has too many for a layer each.

import { $, data, pools, poolsOf, streetLine } from "./data.js";
import { boundsOf, placeOf, ringOf, viewOf, xOf, yOf } from "./ground.js";
import { jpegUrl, spriteOf } from "./pictures.js";
import { drawRoads, drawStreetNames, writeOnMap } from "./streets.js";

const MOST_PX_PER_M = 6;
const PICTURES_FROM_PX_PER_M = 1.4;
const NUMBERS_FROM_PX_PER_M = 2;
const CHOSEN_PX_PER_M = 2.5;
const MOST_ENLARGEMENT = 4;
const MOST_ROUND_MARKS = 4000;
const RING_M = 7;
const PICK_PX = 18;
const FRAME_MARGIN_M = 100;
// The canvas reaches this share of the view beyond each edge, so that a drag shows no blank.
const CANVAS_MARGIN = 0.25;

const xs = Float64Array.from(pools.lon, xOf);
const ys = Float64Array.from(pools.lat, yOf);

export class PoolMap {
  constructor(container, onPick) {
    Object.assign(this, { shown: [], visible: [], chosen: null, area: boundsOf(data.bounds) });
    this.leaflet = L.map(container, {
      crs: L.CRS.Simple,
      attributionControl: false,
      zoomControl: false,
      zoomSnap: 0,
      wheelPxPerZoomLevel: 30,
      minZoom: -20,
      maxZoom: Math.log2(MOST_PX_PER_M),
    });
    this.fit(this.area);
    this.leaflet.setMinZoom(this.leaflet.getZoom() - 1.5);
    L.control.scale({ position: "bottomright" }).addTo(this.leaflet);
    this.addGround(getComputedStyle(container));
    this.canvas = document.createElement("canvas");
    // This overlay places and scales any element, though it is named for SVG.
    this.overlay = L.svgOverlay(this.canvas, this.area, { pane: "markerPane" }).addTo(this.leaflet);

    this.leaflet.on("moveend", () => this.redraw());
    this.leaflet.on("drag", () => {
      if (!this.overlay.getBounds().contains(this.leaflet.getBounds())) this.redraw();
    });
    this.leaflet.on("click", ({ latlng }) => onPick(this.poolAt(latlng)));
    this.leaflet.on("mousemove", ({ latlng }) => {
      const isOnPool = this.visible.length <= MOST_ROUND_MARKS && this.poolAt(latlng) !== null;
      container.style.cursor = isOnPool ? "pointer" : "";
    });
    $("#zoom-in").onclick = () => this.leaflet.zoomIn(1, { animate: false });
    $("#zoom-out").onclick = () => this.leaflet.zoomOut(1, { animate: false });
    $("#zoom-all").onclick = () => this.fit(this.area);
  }

  addGround(style) {
    this.overviews = data.overviews.map(({ bounds, jpeg }) =>
      L.imageOverlay(jpegUrl(jpeg), boundsOf(bounds), { pane: "tilePane" }).addTo(this.leaflet),
    );
    this.overviewPxPerM = Math.max(0, ...data.overviews.map(({ pixelM }) => 1 / pixelM));
    const renderer = L.svg({ padding: 1 });
    const paint = (rings, name, options) => {
      const color = style.getPropertyValue(`--${name}`);
      const look = { renderer, color, weight: 1.5, interactive: false, fillRule: "nonzero" };
      if (rings.length) L.polygon(rings, { ...look, ...options }).addTo(this.leaflet);
    };
    const boundary = data.boundary.map(ringOf);
    const far = this.area.pad(1);
    const around = [far.getNorthWest(), far.getNorthEast(), far.getSouthEast(), far.getSouthWest()];
    paint(data.notCovered.map(ringOf), "not-covered", { fillOpacity: 0.6 });
    paint(data.addressGaps.map(ringOf), "gap", { fillOpacity: 0.2, weight: 1 });
    // The overviews are rectangles, so the ground outside the boundary is painted over.
    paint([around, ...boundary], "outside", { stroke: false, fillOpacity: 1, fillRule: "evenodd" });
    paint(boundary, "deep", { fill: false });
  }

  fit(bounds) {
    this.leaflet.fitBounds(bounds, { padding: [16, 24], animate: false });
  }

  /** Draw only the pools of these rows of a tab, and move to them. */
  show(tab, rows) {
    Object.assign(this, { tab, shown: [] });
    const box = L.bounds([]);
    for (const row of rows) {
      for (const pool of poolsOf(row)) {
        this.shown.push(pool);
        box.extend(L.point(xs[pool], ys[pool]));
      }
    }
    this.redraw();
    if (!rows.length) return;
    const corner = ({ x, y }, marginM) => placeOf(x + marginM, y + marginM);
    const frame = L.latLngBounds(corner(box.min, -FRAME_MARGIN_M), corner(box.max, FRAME_MARGIN_M));
    const fillsArea = frame.contains(this.area.pad(-0.1)) && this.area.contains(frame.pad(-0.2));
    this.fit(fillsArea ? this.area : frame);
  }

  choose(pool, approach) {
    this.chosen = pool;
    this.redraw();
    if (pool === null) return;
    const place = placeOf(xs[pool], ys[pool]);
    // On a wide screen the card lies over the map's right side.
    const [card, map] = [$("#card"), $("#map")].map((part) => part.getBoundingClientRect());
    const coveredPx = card.top < map.bottom - 1 ? map.right - card.left : 0;
    if (approach) {
      const scale = Math.max(2 ** this.leaflet.getZoom(), CHOSEN_PX_PER_M);
      const centre = placeOf(xs[pool] + coveredPx / 2 / scale, ys[pool]);
      this.leaflet.setView(centre, Math.log2(scale), { animate: false });
    } else {
      this.leaflet.panInside(place, { paddingBottomRight: [coveredPx && coveredPx + 40, 0] });
    }
  }

  poolAt({ lng, lat }) {
    let [nearest, leastM] = [null, Math.max(RING_M, PICK_PX / 2 ** this.leaflet.getZoom())];
    for (const pool of this.visible) {
      const distanceM = Math.hypot(xs[pool] - lng, ys[pool] + lat);
      if (distanceM < leastM) [nearest, leastM] = [pool, distanceM];
    }
    return nearest;
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.draw();
    });
  }

  draw() {
    const view = viewOf(this.leaflet, CANVAS_MARGIN);
    const density = Math.min(devicePixelRatio, 2);
    [this.canvas.width, this.canvas.height] = [view.width * density, view.height * density];
    this.overlay.setBounds(view.bounds);
    const pen = this.canvas.getContext("2d");
    pen.scale(density, density);
    this.visible = this.shown.filter((pool) => view.reaches(xs[pool], ys[pool], RING_M));

    // Roads take over as the overview blurs.
    const onRoads = data.hasRoads && view.scale > MOST_ENLARGEMENT * this.overviewPxPerM;
    for (const overview of this.overviews) overview.setOpacity(onRoads ? 0.25 : 1);
    if (onRoads) drawRoads(pen, view);
    if (view.scale >= PICTURES_FROM_PX_PER_M) this.drawPictures(pen, view);
    const onImagery = this.overviews.length > 0 && !onRoads;
    drawStreetNames(pen, view, onImagery);
    this.drawPools(pen, view);
    this.drawNumbers(pen, view, onImagery);
  }

  /** Close up, each pool's own picture lies sharp on the coarser overview. */
  drawPictures(pen, view) {
    const flight = Object.keys(this.tab.pictures).at(-1);
    const sideM = data.flights[flight].side * data.flights[flight].pixelM;
    const sidePx = sideM * view.scale;
    for (const pool of this.visible) {
      const sprite = spriteOf(pool, flight);
      if (!sprite) continue;
      const corner = view.pixelOf(xs[pool] - sideM / 2, ys[pool] - sideM / 2);
      if (sprite.image.complete)
        pen.drawImage(sprite.image, ...sprite.box, ...corner, sidePx, sidePx);
      else sprite.image.onload = () => this.redraw();
    }
  }

  drawPools(pen, view) {
    const close = view.scale >= PICTURES_FROM_PX_PER_M;
    const dotPx = this.visible.length > 100 && view.scale < 0.25 ? 2.5 : 4.5;
    const radiusPx = close ? RING_M * view.scale : dotPx;
    const ring = (pool, radius) => {
      pen.beginPath();
      pen.arc(...view.pixelOf(xs[pool], ys[pool]), radius, 0, 2 * Math.PI);
    };
    pen.fillStyle = this.tab.colour;
    pen.strokeStyle = close ? this.tab.colour : "#fff";
    pen.lineWidth = close ? 2.5 : dotPx / 4;
    if (this.visible.length > MOST_ROUND_MARKS) this.drawCrowd(pen, view);
    else {
      for (const pool of this.visible) {
        ring(pool, radiusPx);
        if (!close) pen.fill();
        pen.stroke();
      }
    }
    if (this.chosen === null) return;
    Object.assign(pen, { strokeStyle: "#fff", lineWidth: 3, shadowColor: "#000", shadowBlur: 4 });
    ring(this.chosen, radiusPx + 4);
    pen.stroke();
    pen.shadowBlur = 0;
  }

  /** Where thousands of marks overlap, one for each square of two pixels is enough. */
  drawCrowd(pen, view) {
    const across = Math.ceil(view.width / 2) + 1;
    const sidePx = this.visible.length > 8 * MOST_ROUND_MARKS ? 2 : 3;
    const painted = new Uint8Array(across * (Math.ceil(view.height / 2) + 1));
    for (const pool of this.visible) {
      const [x, y] = view.pixelOf(xs[pool], ys[pool]);
      const [column, row] = [x >> 1, y >> 1];
      if (painted[row * across + column]) continue;
      painted[row * across + column] = 1;
      pen.fillRect(2 * column, 2 * row, sidePx, sidePx);
    }
  }

  drawNumbers(pen, view, onImagery) {
    const chosen = this.chosen === null ? [] : [this.chosen];
    for (const pool of view.scale >= NUMBERS_FROM_PX_PER_M ? this.visible : chosen) {
      const [x, y] = view.pixelOf(xs[pool], ys[pool] - RING_M);
      const text = pool === this.chosen ? streetLine(pool) : pools.number[pool];
      writeOnMap(pen, text, [x, y - 16], 0, onImagery);
    }
  }
}
