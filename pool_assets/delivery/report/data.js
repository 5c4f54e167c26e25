// The embedded rows and pictures. A pool is a position in the column arrays of `pools`.

const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#data").textContent);
const pools = Object.fromEntries(
  Object.entries(data.pools).map(([name, column]) => [
    name,
    column.codes ? column.codes.map((code) => column.values[code] ?? null) : column,
  ]),
);
const everyPool = pools.pool_id.map((_, pool) => pool);

const joined = (separator, ...parts) => parts.filter(Boolean).join(separator);
const streetLine = (pool) => joined(" ", pools.number[pool], pools.street[pool], pools.unit[pool]);
const townLine = (pool) =>
  joined(", ", pools.city[pool], joined(" ", pools.region[pool], pools.postcode[pool]));
const counted = (number) => number.toLocaleString("en");
const percent = (share) => (share === null ? "" : `${Math.floor(share * 100 + 1e-6)}%`);

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// A household's row is its surest pool, which alone carries the household's columns.
const isRow = (pool) => pools.destination[pool] !== "homes" || pools.pool_count[pool] !== null;
const otherPools = new Map();
for (const pool of everyPool.filter((pool) => !isRow(pool))) {
  const household = pools.household_id[pool];
  otherPools.set(household, [...(otherPools.get(household) ?? []), pool]);
}
const poolsOf = (row) => [row, ...(otherPools.get(pools.household_id[row]) ?? [])];

function areaOf(row) {
  const total = poolsOf(row).reduce((sum, pool) => sum + (pools.area_m2?.[pool] ?? 0), 0);
  return total ? `${Math.round(total)} m²` : "";
}

// Sheets stay as text until they are shown, and only the latest stay decoded.
const MOST_SHEETS = 64;
const sheetTexts = document.querySelectorAll("script.sheet");
const sheets = new Map();

function jpeg(base64) {
  return Object.assign(new Image(), { src: `data:image/jpeg;base64,${base64}` });
}

/** The sheet that holds a pool's picture and the picture's box on it, or null. */
function spriteOf(pool) {
  const slot = pools.slot[pool];
  if (slot < 0) return null;
  const { side, across } = data.pictures;
  const number = Math.floor(slot / across ** 2);
  const image = sheets.get(number) ?? jpeg(sheetTexts[number].textContent);
  sheets.delete(number);
  sheets.set(number, image);
  if (sheets.size > MOST_SHEETS) sheets.delete(sheets.keys().next().value);
  const [column, row] = [slot % across, Math.floor(slot / across) % across];
  return { image, box: [column * side, row * side, side, side] };
}

/** A pool's picture, cut down to the middle `mostM` metres if it shows more. */
function pictureOf(pool, mostM = Infinity) {
  const { side, pixelM } = data.pictures;
  const canvas = element("canvas", "", "picture");
  canvas.width = canvas.height = Math.min(side, 2 * Math.round(mostM / pixelM / 2));
  const corner = (canvas.width - side) / 2;
  const sprite = spriteOf(pool);
  canvas.hidden = !sprite;
  canvas.style.maxWidth = `${5 * side}px`;
  if (sprite) {
    const pen = canvas.getContext("2d");
    const draw = () => pen.drawImage(sprite.image, ...sprite.box, corner, corner, side, side);
    if (sprite.image.complete) draw();
    else sprite.image.addEventListener("load", draw);
  }
  return canvas;
}
