// What can be said of a mark. Every view offers it under the same keys.

import { count, h, plural } from "./dom.js";
import { buttons } from "./keys.js";

export const VERDICTS = [
  { keys: ["P", "Y"], label: "Pool", tone: "good", verdict: "pool", reason: "" },
  { keys: ["1"], label: "Blue roof", tone: "bad", verdict: "not_pool", reason: "blue_roof" },
  { keys: ["2"], label: "Vehicle", tone: "bad", verdict: "not_pool", reason: "vehicle" },
  { keys: ["3"], label: "Shadow", tone: "bad", verdict: "not_pool", reason: "shadow" },
  { keys: ["4", "N"], label: "Other", tone: "bad", verdict: "not_pool", reason: "other" },
  { keys: ["5"], label: "Same pool twice", tone: "bad", verdict: "not_pool", reason: "duplicate" },
  { keys: ["U"], label: "Unsure", tone: "unsure", verdict: "unsure", reason: "" },
];

export const TONES = { pool: "good", not_pool: "bad", unsure: "unsure" };

const TRAITS = [
  { keys: ["I"], label: "In-ground", trait: "type", value: "in_ground" },
  { keys: ["A"], label: "Above-ground", trait: "type", value: "above_ground" },
  { keys: ["T"], label: "Spa or tub", trait: "type", value: "spa" },
  { keys: ["L"], label: "Clear", trait: "condition", value: "clear" },
  { keys: ["R"], label: "Green", trait: "condition", value: "green" },
  { keys: ["E"], label: "Empty", trait: "condition", value: "empty" },
  { keys: ["O"], label: "Covered", trait: "condition", value: "covered" },
];

export const CONFLICTS = {
  disputed: "Two reviewers disagreed about this one. The next verdict settles it.",
  overruled: "A newer model finds a pool here, in a cell that was checked without one.",
  outdated: "The imagery is newer than the verdict here, and the model has changed its call.",
};

// `judge` gets {verdict, reason}, and `correct` gets {type} or {condition}. `now` is their state.
export function markCommands({ judge, correct, now = {}, disabled = false }) {
  return [
    ...VERDICTS.map(({ verdict, reason, ...command }) => ({
      ...command,
      run: () => judge({ verdict, reason }),
      disabled,
    })),
    ...TRAITS.map(({ trait, value, ...command }) => ({
      ...command,
      tone: "water",
      chosen: now[trait] === value,
      run: () => correct({ [trait]: value }),
      disabled,
    })),
  ];
}

export function markButtons(commands) {
  const toned = (...tones) => commands.filter(({ tone }) => tones.includes(tone));
  return [
    buttons(toned("good", "unsure"), "pairs"),
    h("h2", {}, "Not a pool"),
    buttons(toned("bad"), "pairs"),
    h("h2", {}, "Type and condition"),
    buttons(toned("water"), "pairs"),
  ];
}

export const traitLabels = (mark) =>
  TRAITS.filter(({ trait, value }) => mark[trait] === value).map(({ label }) => label);

export function modelCall({ score }, threshold) {
  if (score === null) return "The model has no mark here.";
  const call = score >= threshold ? "a pool" : "not a pool";
  return `The model says ${call}: score ${score.toFixed(3)}, threshold ${threshold.toFixed(3)}.`;
}

// What the server says of the marks that are left.
export function outlook({ errors, worthwhile, waiting, left_to_others }) {
  const expected = errors < 1 ? "Under one error" : `About ${plural(Math.round(errors), "error")}`;
  const stop = `The rest is not worth your time. ${expected} may remain in ${count(waiting)} marks.`;
  const goOn = `${expected} left to find. Faint marks count too.`;
  return [
    waiting > 0 && h(worthwhile ? "p.quiet" : "p.enough", {}, worthwhile ? goOn : stop),
    left_to_others > 0 &&
      h("p.quiet", {}, `${plural(left_to_others, "dispute")} of yours left to a third reviewer.`),
  ];
}

export const nextSteps = (area) => [
  h("p", {}, "Look for missed pools on the map, or deliver with these verdicts:"),
  h("pre", {}, `pool-assets run ${area}`),
];
