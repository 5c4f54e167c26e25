// Finds addresses as people type them.
// Each distinct street, town or number is compared with the query once, which gives a mask with a
// bit for each word of the query that it holds. A row's mask is the union of its parts' masks.

import { data, everyRow, pools, rowOf } from "./data.js";
import {
  formsOf,
  isGeneric,
  isNumber,
  isPostcode,
  isSlip,
  isStreetType,
  ordinalOf,
  pairsOf,
  parseQuery,
  wholeWord,
  withHighwayNamed,
} from "./words.js";

const PARTS = ["number", "street", "unit", "city", "region", "postcode"];
let formsByPart;

const bitsWhere = (words, test) =>
  words.reduce((bits, word, at) => (test(word, at) ? bits | (1 << at) : bits), 0);
const countBits = (bits) => (bits ? 1 + countBits(bits & (bits - 1)) : 0);

/** For each part, a function from a row to the mask of the words that the part holds. */
function masksOf({ words, house }, agrees) {
  formsByPart ??= PARTS.map((part) =>
    data.pools[part].values.map((value, at) => formsOf(part, value, at)),
  );
  const [pairs, wholePairs] = [pairsOf(words), pairsOf(words.map(wholeWord))];
  // "12 4 St" is on 4th Street, but "4 St" is a house.
  const ordinals = words.map((word, at) => (at !== house && isNumber(word) ? ordinalOf(word) : ""));
  const maskOf = (forms) => {
    let mask = 0;
    for (const form of forms) {
      for (let at = 0; at < words.length; at++) {
        if (form === words[at] || form === ordinals[at] || agrees(words[at], form, at)) {
          mask |= 1 << at;
        }
        if (form === pairs[at] || form === wholePairs[at]) mask |= 3 << at;
      }
    }
    return mask;
  };
  return PARTS.map((part, at) => {
    const [masks, { codes }] = [Int32Array.from(formsByPart[at], maskOf), data.pools[part]];
    return (row) => masks[codes[row]];
  });
}

/** The rows that hold every word. `mayBegin` says which words may be only the start of one. */
function withEveryWord(query, mayBegin) {
  const { words, house } = query;
  if (!words.length) return [];
  const open = words.map(mayBegin);
  const masks = masksOf(query, (word, form, at) => open[at] && form.startsWith(word));
  const [number, street, unit, city, region, postcode] = masks;
  const all = 2 ** words.length - 1;
  // "Washington" alone is a street, not the state.
  const late = bitsWhere(words, (_, at) => at > house + 1);
  // "Redlands Blvd" is one street, not every boulevard in Redlands.
  const type = words.findIndex((word, at) => at > 0 && at !== house + 1 && isStreetType(word));
  const name = type < 0 ? 0 : 3 << (type - 1);
  // A row with no postcode fits any that ends an address.
  const anyPostcode = bitsWhere(
    words,
    (word, at) => house >= 0 && at > house + 1 && isPostcode(word, at),
  );
  return everyRow.filter((row) => {
    const code = pools.postcode[row] ? postcode(row) : anyPostcode;
    const place = city(row) | (region(row) & late) | code;
    if ((number(row) | street(row) | unit(row) | place) !== all) return false;
    return (street(row) & name) === name || (place & name) === name;
  });
}

/** The bits of the words that may name the street: next to the house number, so not the town. */
function streetNameBits({ words, house }) {
  const isName = (word) => !isGeneric(word) && !isNumber(word);
  let after = words.findIndex((word, at) => at > house && isName(word));
  // In "12 North St Redlands" the street has ended before that, and its name is a generic word.
  if (after < 0 || (after > house + 2 && !isGeneric(words[after + 1]))) after = house + 1;
  // In some countries the number follows the street.
  const before = words.findLastIndex((word, at) => at < house && isName(word));
  return bitsWhere(words, (_, at) => at === after || at === before);
}

/** Of the rows with the query's house number and street name, those that hold the most words. */
function closest(query) {
  const masks = masksOf(query, isSlip);
  const [number, street] = masks;
  const name = streetNameBits(query);
  let [best, mostWords] = [[], 0];
  for (const row of everyRow) {
    if (!(street(row) & name)) continue;
    if (query.house >= 0 && !((number(row) | street(row)) & (1 << query.house))) continue;
    const held = countBits(masks.reduce((bits, mask) => bits | mask(row), 0));
    if (held > mostWords) [best, mostWords] = [[], held];
    if (held === mostWords) best.push(row);
  }
  return best;
}

// A roll may write 0171-053-12 as 17105312.
const bareKey = (key) => key.toLowerCase().replace(/^[0\W]+|\W/g, "");

function withId(id) {
  const pool = pools.pool_id.indexOf(id);
  if (pool >= 0) return [rowOf(pool)];
  const key = bareKey(id);
  const isParcel = (row) => key && bareKey(pools.parcel_key[row] ?? "") === key;
  return everyRow.filter((row) => pools.household_id[row] === id || isParcel(row));
}

/** The rows that a text finds. `exact` is false if they lack some of its words. */
export function search(text) {
  const query = parseQuery(text);
  const last = query.words.length - 1;
  if (last < 0) return { rows: everyRow, exact: true };
  const attempts = [
    () => withEveryWord(query, (word, at) => at === last && !isGeneric(word)),
    () => withId(text.trim()),
    () => withEveryWord(parseQuery(withHighwayNamed(text)), () => false),
    () => withEveryWord(query, (_, at) => at !== query.house || at === last),
  ];
  for (const attempt of attempts) {
    const rows = attempt();
    if (rows.length) return { rows, exact: true };
  }
  return { rows: closest(query), exact: false };
}
