// The grid's progress, who has which cells, and the list of one's own.

import { count, h, plural } from "./dom.js";

const MOST_LISTED = 60;
const STATUS = { to_do: "to do", started: "started", checked: "checked" };

// A reviewer with no cells of their own is offered everybody's.
export function cellsFor(grid, reviewer) {
  const own = grid.cells.filter((cell) => cell.reviewer === reviewer);
  return own.length ? own : grid.cells;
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
  return [
    h("h2", {}, cells === grid.cells ? "All cells, best first" : "Your cells, best first"),
    h(".cells", {}, checkedLast.slice(0, MOST_LISTED).map(row)),
  ];
}

export function teamPanel(grid, reviewer, share) {
  const names = grid.team.filter((m) => m.reviewer && m.checked < m.cells).map((m) => m.reviewer);
  const input = h("input", {
    value: (names.length ? names : [reviewer]).join(", "),
    ariaLabel: "Reviewers, with commas between",
    onkeydown: (event) => event.key === "Enter" && submit(),
  });
  const submit = () => share(input.value.split(","));
  const progress = (member) =>
    h(
      ".member",
      {},
      h("span", {}, member.reviewer || "Not shared out"),
      h("span.quiet", {}, `${count(member.checked)} of ${count(member.cells)}`),
      h("progress", { max: member.cells, value: member.checked }),
    );
  return [
    h("h2", {}, "Cells checked"),
    grid.team.map(progress),
    h("h2", {}, "Reviewers, with commas between"),
    h(".row", {}, input, h("button", { onclick: submit }, "Share out")),
  ];
}
