// A map of one pool among its neighbours' addresses, lot lines and buildings.

import { COLOURS, imageryMap } from "./basemap.js";
import { addressText, h } from "./dom.js";
import { isSecondClick } from "./keys.js";

const STYLES = {
  parcels: { color: "#ffb86b", weight: 1.5, fill: false },
  buildings: { color: COLOURS.plain, weight: 1, opacity: 0.55, fill: false },
  streets: { color: COLOURS.plain, weight: 2, opacity: 0.5, dashArray: "6 8" },
};
const VIEW_M = 100;

// The address that a pool is linked to. A geocoder's is not among the surroundings.
export const linkedAddress = (item) =>
  item.address_lon === null
    ? []
    : [{ ...item, place: [item.address_lat, item.address_lon], linked: true }];

export async function loadSurroundings(api, item) {
  item.around = await api.get("around", { lon: item.lon, lat: item.lat });
  item.addresses = (item.around.addresses?.features ?? []).map(({ properties, geometry }) => ({
    ...properties,
    place: geometry.coordinates.toReversed(),
  }));
}

// `loaded` is called when an item's imagery has come, after which `shows` is true of it.
export function lotMap(element, session, loaded) {
  const { map, imagery, preload } = imageryMap(element, session);
  const layer = L.layerGroup().addTo(map);
  let [framed, seen] = [null, null];
  imagery.layer.on("load", () => {
    if (seen === framed) return;
    seen = framed;
    loaded();
  });

  function pin(address, text, tone, choose) {
    const icon = L.divIcon({ className: `pin ${tone}`, html: h("span", {}, text), iconSize: 0 });
    L.marker(address.place, { icon, keyboard: false, zIndexOffset: tone === "plain" ? 0 : 1000 })
      .bindTooltip(h("span", {}, addressText(address)), { direction: "top", offset: [0, -10] })
      .on("click", ({ originalEvent }) => isSecondClick(originalEvent) || choose?.(address))
      .addTo(layer);
  }

  // Draws the first of some items. `featured` addresses stand out, with a line to the `linked` one.
  function draw([item, next], featured, choose) {
    const pool = L.latLng(item.lat, item.lon);
    if (framed !== item) {
      const view = pool.toBounds(VIEW_M);
      for (const { place } of featured.slice(0, 2)) view.extend(L.latLng(place).toBounds(20));
      map.invalidateSize().fitBounds(view, { animate: false });
      framed = item;
      if (imagery.isWhole()) seen = item;
      if (next) preload(L.latLng(next.lat, next.lon).toBounds(1.3 * VIEW_M));
    }
    layer.clearLayers();
    for (const [role, style] of Object.entries(STYLES)) {
      layer.addLayer(L.geoJSON(item.around?.[role], { style, interactive: false }));
    }
    layer.addLayer(L.circle(pool, { radius: 6, color: COLOURS.model, weight: 3, fill: false }));
    const spots = new Set(featured.map(({ place }) => L.latLng(place).toString()));
    for (const address of item.addresses ?? []) {
      if (spots.has(L.latLng(address.place).toString())) continue;
      pin(address, address.number || "•", "plain", choose);
    }
    for (const address of featured.toReversed()) {
      const line = { color: COLOURS.water, weight: 3, dashArray: "2 7" };
      if (address.linked) layer.addLayer(L.polyline([pool, address.place], line));
      const text = [address.badge && h("kbd", {}, address.badge), address.number || "•"];
      pin(address, text, address.linked ? "linked" : "offered", choose);
    }
  }

  return { draw, shows: (item) => item === seen };
}
