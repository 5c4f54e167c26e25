// The verdicts that the gallery and the map both offer, under the same keys.

export const VERDICTS = [
  { keys: ["P", "Y"], label: "Pool", tone: "good", verdict: "pool", reason: "" },
  { keys: ["1"], label: "Blue roof", tone: "bad", verdict: "not_pool", reason: "blue_roof" },
  { keys: ["2"], label: "Vehicle", tone: "bad", verdict: "not_pool", reason: "vehicle" },
  { keys: ["3"], label: "Shadow", tone: "bad", verdict: "not_pool", reason: "shadow" },
  { keys: ["4", "N"], label: "Other", tone: "bad", verdict: "not_pool", reason: "other" },
  { keys: ["5"], label: "Same pool twice", tone: "bad", verdict: "not_pool", reason: "duplicate" },
  { keys: ["U"], label: "Unsure", tone: "unsure", verdict: "unsure", reason: "" },
];

export const CONFLICTS = {
  disputed: "Two reviewers disagreed about this one. Your verdict settles it.",
  overruled: "A newer model finds a pool here, in a cell that was checked without one.",
  outdated: "The imagery is newer than the verdict here, and the model has changed its call.",
};

export function modelCall({ score }, threshold) {
  if (score === null) return "The model has no mark here.";
  const call = score >= threshold ? "a pool" : "not a pool";
  return `The model says ${call}: score ${score.toFixed(3)}, threshold ${threshold.toFixed(3)}.`;
}
