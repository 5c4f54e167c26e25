// The words of addresses and of queries, with the spellings that the product's own matching uses.

import { data } from "./data.js";

const MOST_WORDS = 30;
const LEAST_LETTERS_FOR_A_SLIP = 5;
const wholeWords = new Map(Object.entries(data.words.wholeWords));
const states = new Map(Object.entries(data.words.states));
const highways = Object.entries(data.words.highways);

/** From each value of an object to its keys. */
function inverted(object) {
  const keys = new Map();
  for (const [key, value] of Object.entries(object)) {
    keys.set(`${value}`, [...(keys.get(`${value}`) ?? []), key]);
  }
  return keys;
}

const spellings = inverted(data.words.wholeWords);
const numberNames = inverted(data.words.numberWords);

export const wholeWord = (word) => wholeWords.get(word) ?? word;
export const isStreetType = (word) => data.words.streetTypes.includes(wholeWord(word));
export const isGeneric = (word) =>
  isStreetType(word) || data.words.directions.includes(wholeWord(word));
export const isPostcode = (word, at) => at > 0 && /^\d{5}$/.test(word);
export const isNumber = (word) => /^\d+[a-z]?$/.test(word);

/** Words without case, accents or punctuation. */
function wordsOf(text) {
  const bare = text.normalize("NFKD").replace(/[\p{M}'’]/gu, "");
  const lower = bare.toLowerCase().replace(/\b0+(?=\d+(st|nd|rd|th)\b)/g, "");
  return lower.match(/[\p{L}\p{N}]+/gu) ?? [];
}

/** Each word joined to the next, so that "Mc Kinley" meets "McKinley" and "12 B" meets "12B". */
export function pairsOf(words) {
  return words.slice(1).map((next, at) => (/^\d/.test(next) ? "" : words[at] + next));
}

export function ordinalOf(digits) {
  const ending = /(^|[^1])[123]$/.test(digits) ? ["st", "nd", "rd"][digits.at(-1) - 1] : "th";
  return digits + ending;
}

/** Every way to write a word of the `at`th distinct value of an address part. */
export function formsOf(part, value, at) {
  const words = wordsOf(value);
  const forms = [...words, ...pairsOf(words)];
  if (part === "number") forms.push(...(value.match(/\d+(?=\p{L})/gu) ?? []));
  if (part === "region") forms.push(...wordsOf(states.get(words.join(" ")) ?? ""));
  if (part === "street" || part === "city") {
    const whole = wordsOf(part === "street" ? data.words.streets[at] : "");
    if (!whole.length) whole.push(...words.map(wholeWord));
    for (const word of [...whole, ...pairsOf(whole)]) {
      if (/^\d+$/.test(word)) forms.push(ordinalOf(word), ...(numberNames.get(word) ?? []));
      else forms.push(...(spellings.get(word) ?? [word]));
    }
  }
  return [...new Set(forms)].filter(Boolean);
}

/** Whether one letter added, dropped, changed or swapped turns a word into the other. */
export function isSlip(a, b) {
  if (a.length < LEAST_LETTERS_FOR_A_SLIP || Math.abs(a.length - b.length) > 1) return false;
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  const restsAgree = (skipA, skipB) => a.slice(at + skipA) === b.slice(at + skipB);
  const swapped = a[at] === b[at + 1] && a[at + 1] === b[at] && restsAgree(2, 2);
  return !/\d/.test(a) && (swapped || restsAgree(1, 1) || restsAgree(1, 0) || restsAgree(0, 1));
}

/** A query with a numbered road named as the product names it: "SR 59" is "highway 59". */
export function withHighwayNamed(query) {
  const text = wordsOf(query.replace(/\bcr(?= ?\d)/i, "county road "))
    .map(wholeWord)
    .join(" ");
  for (const [name, pattern] of highways) {
    const road = new RegExp(`\\b(?:${pattern}) (?=\\d{1,4}\\b)`);
    if (road.test(text)) return text.replace(road, `${name} `);
  }
  return "";
}

/** A query's words without "Apt" and the like, and the position of its house number or -1. */
export function parseQuery(query) {
  const typed = wordsOf(query.replace(/(\d{5})-\d{4}\b/, "$1").replaceAll("#", " unit "));
  const isLabel = (at) =>
    data.words.unitWords.includes(typed[at]) &&
    /^(unit|.?\d.*|..?)$/.test(typed[at + 1]) &&
    !isStreetType(typed[at + 1]);
  const words = [];
  let house = -1;
  for (const [at, word] of typed.slice(0, MOST_WORDS).entries()) {
    if (isLabel(at)) continue;
    const mayBeHouse = isNumber(word) && !isPostcode(word, at) && !isLabel(at - 1);
    if (house < 0 && mayBeHouse) house = words.length;
    words.push(word);
  }
  return { words, house };
}
