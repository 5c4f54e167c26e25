// The map's plane: metres east and south of the area's centre. The overviews are drawn in degrees,
// so they lie on this plane without being warped.

import { data } from "./data.js";

const METRES_PER_DEGREE = 111_320;
const centreLon = (data.bounds[0] + data.bounds[2]) / 2;
const centreLat = (data.bounds[1] + data.bounds[3]) / 2;
const metresPerDegreeEast = METRES_PER_DEGREE * Math.cos((centreLat * Math.PI) / 180);

export const xOf = (lon) => (lon - centreLon) * metresPerDegreeEast;
export const yOf = (lat) => (centreLat - lat) * METRES_PER_DEGREE;

/** A place as Leaflet's simple CRS takes it. At zoom z, a metre is 2 ** z pixels. */
export const placeOf = (x, y) => L.latLng(-y, x);

export const boundsOf = ([west, south, east, north]) =>
  L.latLngBounds(placeOf(xOf(west), yOf(south)), placeOf(xOf(east), yOf(north)));

export const ringOf = (degrees) => degrees.map(([lon, lat]) => placeOf(xOf(lon), yOf(lat)));

/** A Leaflet map's view and a margin round it, with the means to place metres on a canvas of it. */
export function viewOf(leaflet, margin) {
  const bounds = leaflet.getBounds().pad(margin);
  const scale = 2 ** leaflet.getZoom();
  const [left, top] = [bounds.getWest(), -bounds.getNorth()];
  const [right, bottom] = [bounds.getEast(), -bounds.getSouth()];
  return {
    bounds,
    scale,
    width: (right - left) * scale,
    height: (bottom - top) * scale,
    pixelOf: (x, y) => [(x - left) * scale, (y - top) * scale],
    reaches: (x, y, reachM) =>
      x > left - reachM && x < right + reachM && y > top - reachM && y < bottom + reachM,
  };
}
