// Joins the list, the map and the card that describes one row.

const list = new PoolList((row) => choose(row, true));
const map = new PoolMap($("#map"), (pool) => choose(pool, false));

function choose(pool, approach) {
  const household = pools.household_id[pool];
  const row = household ? list.allRows.find((row) => pools.household_id[row] === household) : pool;
  list.choose(row);
  map.choose(pool, approach);
  $("#card").hidden = row === null;
  if (row !== null) describe(row);
}

function describe(row) {
  const nearby = pools.pool_homes_nearby[row];
  const facts = {
    Review: pools.destination[row] === "needs_review" && pools.review_reason[row],
    "Or perhaps": pools.destination[row] === "needs_review" && pools.runner_up_address[row],
    Property: pools.property_type[row] !== "unknown" && pools.property_type[row].replace("_", "-"),
    Confidence: streetLine(row) && percent(pools.link_confidence[row]),
    "Address lacks": pools.missing_parts[row]?.replaceAll(" ", ", "),
    "Water area": areaOf(row),
    Nearby: nearby !== null && `${nearby} more within ${data.nearbyM} m`,
    Change: data.compared && pools.change[row],
    Pool: pools.confirmed[row] && "confirmed by a reviewer",
    Position: `${pools.lat[row].toFixed(5)}, ${pools.lon[row].toFixed(5)}`,
    "Pool ID": pools.pool_id[row],
  };
  $("#card-pictures").replaceChildren(...poolsOf(row).map((pool) => pictureOf(pool)));
  $("#card h3").replaceChildren(streetLine(row) || "No address", element("small", townLine(row)));
  $("#card dl").replaceChildren(
    ...Object.entries(facts)
      .filter(([, value]) => value)
      .flatMap(([name, value]) => [element("dt", name), element("dd", value)]),
  );
}

$("#search").oninput = ({ target: { value } }) => {
  choose(null, false);
  list.search(value);
  map.show(value ? list.matches.flatMap(poolsOf) : everyPool, Boolean(value));
  if (!value) map.showAll();
};
$("#close").onclick = () => choose(null, false);
$("#zoom-in").onclick = () => map.zoom(2);
$("#zoom-out").onclick = () => map.zoom(0.5);
$("#zoom-all").onclick = () => map.showAll();
