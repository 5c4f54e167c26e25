// The grid's progress, who has which cells, and the list of one's own.

import { COLOURS } from "./basemap.js";
import { count, h, plural } from "./dom.js";
import { isSecondClick } from "./keys.js";

const MOST_LISTED = 60;
const STATUS_COLOURS = { to_do: COLOURS.water, started: COLOURS.model, checked: COLOURS.good };
const STATUS = { to_do: "to do", started: "started", checked: "checked" };

// A reviewer with no cells of their own is offered everybody's. Wider imagery brings cells that
// are nobody's, which follow one's own.
export function cellsFor(grid, reviewer) {
  const own = grid.cells.filter((cell) => cell.reviewer === reviewer);
  return own.length ? [...own, ...grid.cells.filter((cell) => !cell.reviewer)] : grid.cells;
}

export const describeCell = (cell) =>
  `Cell ${cell.rank} · ${STATUS[cell.status]} · ${cell.reviewer || "nobody's"}`;

export function cellList(grid, reviewer, current, open) {
  const cells = cellsFor(grid, reviewer);
  const checkedLast = cells.toSorted((a, b) => (a.status === "checked") - (b.status === "checked"));
  const row = (cell) =>
    h(
      `button.cell.${cell.status}`,
      { onclick: () => open(cell.cell), ariaCurrent: cell.cell === current },
      h("b", {}, `Cell ${cell.rank}`),
      h("span.quiet", {}, plural(cell.pools, "pool")),
      h("span.status", {}, STATUS[cell.status]),
    );
  const whose = cells.at(-1)?.reviewer ? "Your cells, best first" : "Your cells, then nobody's";
  return [
    h("h2", {}, cells === grid.cells ? "All cells, best first" : whose),
    h(".cells", {}, checkedLast.slice(0, MOST_LISTED).map(row)),
  ];
}

export function cellShapes(grid, reviewer, open) {
  const own = new Set(cellsFor(grid, reviewer));
  return grid.cells.map((cell) => {
    const idle = cell.status === "to_do" && !own.has(cell);
    const color = idle ? COLOURS.plain : STATUS_COLOURS[cell.status];
    return L.polygon(cell.ring, { color, weight: 1, fillOpacity: idle ? 0 : 0.35 })
      .bindTooltip(() => h("span", {}, describeCell(cell)), { sticky: true })
      .on("click", () => open(cell.cell));
  });
}

// Returns what draws the panel for a grid. What is being typed outlasts each drawing.
export function teamPanel(reviewer, share) {
  const input = h("input", {
    ariaLabel: "Reviewers, with commas between",
    onkeydown: (event) => {
      if (event.key === "Enter") submit();
    },
  });
  const submit = () => {
    input.blur();
    share(input.value);
  };
  const onclick = (event) => isSecondClick(event) || submit();
  const progress = (member) =>
    h(
      ".member",
      {},
      h("span", {}, member.reviewer || "Not shared out"),
      h("span.quiet", {}, `${count(member.checked)} of ${count(member.cells)}`),
      h("progress", { max: member.cells, value: member.checked }),
    );
  return (grid) => {
    const busy = grid.team.filter((member) => member.reviewer && member.checked < member.cells);
    const team = busy.map((member) => member.reviewer).join(", ") || reviewer;
    if (input.defaultValue !== team) Object.assign(input, { defaultValue: team, value: team });
    return [
      h("h2", {}, "Cells checked"),
      grid.team.map(progress),
      h("h2", {}, "Reviewers, with commas between"),
      h(".row", {}, input, h("button", { onclick }, "Share out")),
    ];
  };
}
