// The report's tabs. The list, the card, the map and its legend all follow these entries.

import { areaOf, data, everyRow, pools, poolsOf, streetLine } from "./data.js";

const DEFAULTS = {
  /** A tab with no rows is left out, unless this is set. */
  always: false,
  /** The pictures of each pool, as {flight: caption}. The map shows the last. */
  pictures: { latest: "" },
  /** Short phrases that follow the town in the list. */
  remarks: () => [],
  /** Why the row is in this tab: a sentence for the list and the card. */
  reason: () => "",
  /** Further lines for the card, as {name: value}. Empty values are left out. */
  facts: () => ({}),
};

const sizeRemarks = (row) => [
  poolsOf(row).length > 1 && `${poolsOf(row).length} pools`,
  areaOf(row),
];

const BEFORE_AND_AFTER = { earlier: "Before", latest: "After" };
const wasBuilt = (pool) => pools.pool_change[pool] === "built";
const hasTurned = (pool) => {
  const [before, now] = [pools.condition_before[pool], pools.condition[pool]];
  return Boolean(before && now) && before !== now;
};
const changeFacts = (pool) => {
  const chance = pools.change_confidence[pool];
  return { Change: chance !== null && `${Math.floor(chance * 100)}% likely` };
};

function whenBuilt(pool) {
  const [after, by] = [pools.built_after[pool], pools.first_seen[pool]];
  return after && by ? `Built between ${after} and ${by}.` : "Built since the earlier imagery.";
}

const withStatus = (status) => (row) =>
  poolsOf(row).some((pool) => pools.roll_status?.[pool] === status);
const parcelRemarks = (row) => [
  streetLine(row) && `Parcel ${pools.parcel_key[row]}`,
  ...sizeRemarks(row),
];

export const TABS = [
  {
    name: "pools",
    label: "Pools",
    colour: "#00b8f0",
    holds: (row) => data.byParcel && Boolean(pools.pool_id[row]),
    remarks: sizeRemarks,
  },
  {
    name: "homes",
    label: "Homes",
    colour: "#00b8f0",
    always: !data.byParcel,
    holds: (row) => pools.destination[row] === "homes",
    remarks: sizeRemarks,
  },
  {
    name: "new",
    label: "New",
    colour: "#2fdc7e",
    always: data.compared,
    holds: (row) => data.compared && pools.change[row] === "new",
    remarks: sizeRemarks,
    reason: (row) => pools.change_note[row],
  },
  {
    name: "built",
    label: "Built",
    colour: "#f4f05a",
    pictures: BEFORE_AND_AFTER,
    holds: (row) => poolsOf(row).some(wasBuilt),
    reason: (row) => whenBuilt(poolsOf(row).find(wasBuilt)),
    facts: (row) => changeFacts(poolsOf(row).find(wasBuilt)),
  },
  {
    name: "gone",
    label: "Gone",
    colour: "#ff5a4f",
    pictures: BEFORE_AND_AFTER,
    holds: (row) => pools.change[row] === "gone",
    reason: (row) => pools.change_note[row],
    facts: changeFacts,
  },
  {
    name: "condition",
    label: "Condition",
    colour: "#9ccc3c",
    pictures: BEFORE_AND_AFTER,
    holds: (row) => poolsOf(row).some(hasTurned),
    reason: (row) => {
      const pool = poolsOf(row).find(hasTurned);
      return `It was ${pools.condition_before[pool]}, and is now ${pools.condition[pool]}.`;
    },
  },
  {
    name: "needs_review",
    label: "Needs review",
    colour: "#ffb020",
    always: !data.byParcel,
    holds: (row) => !data.byParcel && pools.destination[row] === "needs_review",
    reason: (row) => pools.review_reason[row],
    facts: (row) => ({ "Or perhaps": pools.runner_up_address[row] }),
  },
  {
    name: "shared",
    label: "Shared",
    colour: "#c77dff",
    always: !data.byParcel,
    holds: (row) => pools.destination[row] === "shared",
    remarks: (row) => [pools.property_type[row].replace("_", "-"), ...sizeRemarks(row)],
  },
  {
    name: "not_on_roll",
    label: "Not on roll",
    colour: "#ff7a1a",
    holds: withStatus("not_on_roll"),
    remarks: parcelRemarks,
    reason: () => "The tax roll records no pool on this parcel.",
  },
  {
    name: "not_seen",
    label: "On roll, not seen",
    colour: "#8fa3ff",
    pictures: { latest: "Middle of the parcel" },
    holds: withStatus("not_seen"),
    remarks: parcelRemarks,
    reason: (row) => pools.roll_note[row] || "The tax roll records a pool, and none was found.",
  },
  {
    name: "on_roll",
    label: "On roll",
    colour: "#35d6c3",
    holds: withStatus("on_roll"),
    remarks: parcelRemarks,
  },
  {
    name: "dropped",
    label: "No longer listed",
    colour: "#ff4fc3",
    pictures: { latest: "Latest imagery" },
    holds: (row) => pools.destination[row] === "dropped",
    reason: (row) => pools.change_note[row],
  },
]
  .map((tab) => ({ ...DEFAULTS, ...tab }))
  .filter((tab) => tab.always || everyRow.some(tab.holds));
