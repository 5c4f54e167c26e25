// The card that describes one row.

import {
  $,
  areaOf,
  badgesOf,
  confidenceOf,
  data,
  element,
  pools,
  poolsOf,
  titleOf,
  townLine,
} from "./data.js";
import { picturesOf } from "./pictures.js";

/** Describe a row of a tab, or with null put the card away. */
export function showCard(tab, row) {
  $("#card").hidden = row === null;
  if (row === null) return;
  const [nearby, property] = [pools.pool_homes_nearby[row], pools.property_type[row]];
  const facts = {
    ...tab.facts(row),
    Property: property !== "unknown" && property?.replace("_", "-"),
    Confidence: confidenceOf(row),
    "Address lacks": pools.missing_parts[row]?.replaceAll(" ", ", "),
    "Water area": areaOf(row),
    Nearby: nearby !== null && `${nearby} more within ${data.nearbyM} m`,
    "First listed": data.compared && pools.first_listed[row]?.slice(0, 10),
    "First seen": pools.first_seen[row],
    Pool: pools.confirmed[row] && "confirmed by a reviewer",
    Position: `${pools.lat[row].toFixed(5)}, ${pools.lon[row].toFixed(5)}`,
    Parcel: pools.parcel_key[row],
    "Pool ID": pools.pool_id[row],
  };
  const pictures = poolsOf(row).flatMap((pool) => picturesOf(pool, tab.pictures));
  $("#card-pictures").replaceChildren(...pictures);
  $("#card-title").replaceChildren(
    element("h3", titleOf(row)),
    element("small", townLine(row)),
    badgesOf(row),
    element("p", tab.reason(row), "reason"),
  );
  $("#card dl").replaceChildren(
    ...Object.entries(facts)
      .filter(([, value]) => value)
      .flatMap(([name, value]) => [element("dt", name), element("dd", value)]),
  );
  $("#card").scrollTop = 0;
}
