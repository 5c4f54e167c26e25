// The embedded table, and the words for what it holds.
// A pool is a position in the column arrays of `pools`. A home that is no longer listed is one too.

export const $ = (selector) => document.querySelector(selector);
export const data = JSON.parse($("#data").textContent);
export const pools = Object.fromEntries(
  Object.entries(data.pools).map(([name, column]) => [
    name,
    column.codes ? column.codes.map((code) => column.values[code] ?? null) : column,
  ]),
);
const everyPool = pools.destination.map((_, pool) => pool);

// A property's row is its surest pool, which alone carries the property's columns.
export const rowOf = (pool) => pools.row[pool] ?? pool;
export const everyRow = everyPool.filter((pool) => pools.row[pool] === null);
const poolsOfRows = new Map();
for (const pool of everyPool.filter((pool) => pools.row[pool] !== null)) {
  const row = rowOf(pool);
  if (!poolsOfRows.has(row)) poolsOfRows.set(row, [row]);
  poolsOfRows.get(row).push(pool);
}
export const poolsOf = (row) => poolsOfRows.get(row) ?? [row];

export const joined = (separator, ...parts) => parts.filter(Boolean).join(separator);
export const streetLine = (pool) =>
  joined(" ", pools.number[pool], pools.street[pool], pools.unit[pool]);
export const townLine = (pool) =>
  joined(", ", pools.city[pool], joined(" ", pools.region[pool], pools.postcode[pool]));
export const titleOf = (row) =>
  streetLine(row) || (pools.parcel_key[row] ? `Parcel ${pools.parcel_key[row]}` : "No address");
export const counted = (number) => number.toLocaleString("en");

export function confidenceOf(row) {
  const share = pools.confidence[row];
  return streetLine(row) && share !== null ? `${Math.floor(share * 100 + 1e-6)}%` : "";
}

export function areaOf(row) {
  const total = poolsOf(row).reduce((sum, pool) => sum + (pools.area_m2?.[pool] ?? 0), 0);
  return total ? `${Math.round(total)} m²` : "";
}

export function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

/** A badge for each type and condition among a row's pools. */
export function badgesOf(row) {
  const badges = element("div", "", "badges");
  for (const { column, options } of data.filters) {
    for (const { value, label } of options) {
      if (poolsOf(row).some((pool) => pools[column][pool] === value)) {
        badges.append(element("span", label, value));
      }
    }
  }
  return badges;
}
