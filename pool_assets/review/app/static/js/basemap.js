// A Leaflet map of the area's own imagery.

const TILE_PX = 512;

export const COLOURS = { good: "#3ddc84", model: "#ffd43b", water: "#38bdf8", plain: "#ffffff" };

// `element` must be on the page already, as Leaflet measures it.
export function imageryMap(element, { api, summary, signal }) {
  const [west, south, east, north] = summary.bounds;
  const bounds = L.latLngBounds([south, west], [north, east]);
  const equatorM = 40075017 * Math.cos((bounds.getCenter().lat * Math.PI) / 180);
  const sharpest = Math.min(Math.ceil(Math.log2(equatorM / 256 / summary.pixel_m) - 0.2), 22);
  const map = L.map(element, {
    attributionControl: false,
    doubleClickZoom: false,
    fadeAnimation: false,
    zoomAnimation: false,
    preferCanvas: true,
    zoomSnap: 0.25,
    minZoom: 6,
    maxZoom: sharpest + 3,
  });
  // Tiles of twice the usual size are numbered as those of the zoom below.
  const template = `${api.url("tile", { imagery: summary.imagery })}&z={z}&x={x}&y={y}`;
  const tiles = L.tileLayer(template, {
    tileSize: TILE_PX,
    zoomOffset: -1,
    maxNativeZoom: sharpest,
    maxZoom: sharpest + 3,
    bounds: bounds.pad(0.05),
  }).addTo(map);
  L.control.scale({ imperial: false }).addTo(map);
  signal.addEventListener("abort", () => map.remove());

  // Puts the sharpest tiles of a small piece of ground in the browser's cache.
  function preload(ground) {
    const [first, last] = [ground.getNorthWest(), ground.getSouthEast()].map((corner) =>
      map.project(corner, sharpest).divideBy(TILE_PX).floor(),
    );
    for (let x = first.x; x <= last.x; x++) {
      for (let y = first.y; y <= last.y; y++) {
        new Image().src = L.Util.template(template, { x, y, z: sharpest - 1 });
      }
    }
  }

  return { map, bounds, tiles, preload };
}
