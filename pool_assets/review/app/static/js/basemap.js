// A Leaflet map of the area's own imagery.

import { complain } from "./dom.js";

const TILE_PX = 512;

export const COLOURS = {
  good: "#3ddc84",
  bad: "#ff7b7b",
  unsure: "#c9a2ff",
  model: "#ffd43b",
  water: "#38bdf8",
  plain: "#ffffff",
};

// Tiles come through `api`, so those asked for in an outage arrive once it is over. Each is twice
// the usual size, and so is numbered as one of the zoom below.
function imageryLayer({ api, summary }, options) {
  const load = (image, { x, y, z }, signal) =>
    api.picture(image, "tile", { imagery: summary.imagery, z: z - 1, x, y }, signal);
  const layer = L.gridLayer({ tileSize: TILE_PX, ...options });
  const missing = new Map();
  layer.createTile = (coordinates, done) => {
    const [image, unloading] = [new Image(), new AbortController()];
    missing.set(image, unloading);
    load(image, coordinates, unloading.signal).then(() => {
      if (missing.delete(image)) done(null, image);
    }, complain);
    return image;
  };
  layer.on("tileunload", ({ tile }) => {
    missing.get(tile)?.abort();
    missing.delete(tile);
  });
  return { layer, load, isWhole: () => missing.size === 0 };
}

// `element` must be on the page already, as Leaflet measures it.
export function imageryMap(element, session) {
  const { api, summary } = session;
  const [west, south, east, north] = summary.bounds;
  const bounds = L.latLngBounds([south, west], [north, east]);
  const equatorM = 40075017 * Math.cos((bounds.getCenter().lat * Math.PI) / 180);
  const sharpest = Math.min(Math.ceil(Math.log2(equatorM / 256 / summary.pixel_m) - 0.2), 22);
  const maxZoom = sharpest + 3;
  const map = L.map(element, {
    attributionControl: false,
    doubleClickZoom: false,
    fadeAnimation: false,
    zoomAnimation: false,
    preferCanvas: true,
    zoomSnap: 0.25,
    minZoom: 6,
    maxZoom,
  });
  const imagery = imageryLayer(session, {
    maxNativeZoom: sharpest,
    maxZoom,
    bounds: bounds.pad(0.05),
  });
  imagery.layer.addTo(map);
  L.control.scale({ imperial: false }).addTo(map);
  api.signal.addEventListener("abort", () => map.remove());

  // Puts the sharpest tiles of a small piece of ground in the browser's cache.
  function preload(ground) {
    const [first, last] = [ground.getNorthWest(), ground.getSouthEast()].map((corner) =>
      map.project(corner, sharpest).divideBy(TILE_PX).floor(),
    );
    for (let x = first.x; x <= last.x; x++) {
      for (let y = first.y; y <= last.y; y++) {
        imagery.load(new Image(), { x, y, z: sharpest }).catch(() => {});
      }
    }
  }

  return { map, bounds, imagery, preload };
}
