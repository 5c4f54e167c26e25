// The report's tabs. The list, the card, the map and its legend all follow these entries.

import { areaOf, data, everyRow, pools, poolsOf } from "./data.js";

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

export const TABS = [
  {
    name: "homes",
    label: "Homes",
    colour: "#00b8f0",
    always: true,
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
    name: "needs_review",
    label: "Needs review",
    colour: "#ffb020",
    always: true,
    holds: (row) => pools.destination[row] === "needs_review",
    reason: (row) => pools.review_reason[row],
    facts: (row) => ({ "Or perhaps": pools.runner_up_address[row] }),
  },
  {
    name: "shared",
    label: "Shared",
    colour: "#c77dff",
    always: true,
    holds: (row) => pools.destination[row] === "shared",
    remarks: (row) => [pools.property_type[row].replace("_", "-"), ...sizeRemarks(row)],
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
