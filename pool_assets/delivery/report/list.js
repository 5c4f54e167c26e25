// The table. It holds one page of rows, whatever the size of the delivery.

import {
  $,
  badgesOf,
  confidenceOf,
  counted,
  element,
  joined,
  pools,
  titleOf,
  townLine,
} from "./data.js";
import { picturesOf } from "./pictures.js";

const PAGE_ROWS = 50;
const THUMBNAIL_M = 24;

export class PoolList {
  constructor(onPick) {
    Object.assign(this, { onPick, order: "", page: 0, chosen: null });
    this.sortButtons = document.querySelectorAll("[data-sort]");
    for (const button of this.sortButtons) button.onclick = () => this.sortBy(button.dataset.sort);
    $("#previous").onclick = () => this.turnTo(this.page - 1);
    $("#next").onclick = () => this.turnTo(this.page + 1);
  }

  show(tab, rows) {
    Object.assign(this, { tab, rowsByStreet: rows });
    for (const button of this.sortButtons) {
      const values = pools[button.dataset.sort];
      const isBlank = values && rows.every((row) => values[row] === null);
      button.hidden = Boolean(isBlank);
    }
    this.sortBy(this.order);
  }

  sortBy(order) {
    const values = pools[order];
    this.order = order;
    this.rows = [...this.rowsByStreet];
    if (values) this.rows.sort((a, b) => values[b] - values[a]);
    for (const button of this.sortButtons) button.ariaPressed = button.dataset.sort === order;
    this.turnTo(0);
  }

  turnTo(page) {
    this.page = page;
    const first = page * PAGE_ROWS;
    const shown = this.rows.slice(first, first + PAGE_ROWS);
    const last = first + shown.length;
    $("#rows").replaceChildren(...shown.map((row) => this.tableRow(row)));
    $("#scroller").scrollTop = 0;
    $("#nothing").hidden = shown.length > 0;
    $("#range").textContent = last
      ? `${counted(first + 1)}–${counted(last)} of ${counted(this.rows.length)}`
      : "";
    $("#previous").disabled = page === 0;
    $("#next").disabled = last === this.rows.length;
  }

  /** Mark a row, or none, turning to its page if need be. */
  choose(row) {
    this.chosen = row;
    $("#rows .chosen")?.classList.remove("chosen");
    if (row === null) return;
    const position = this.rows.indexOf(row);
    const page = Math.floor(position / PAGE_ROWS);
    if (page !== this.page) this.turnTo(page);
    const line = $("#rows").children[position % PAGE_ROWS];
    line.classList.add("chosen");
    const scroller = $("#scroller");
    const top = line.offsetTop - scroller.scrollTop;
    if (top < 0 || top > scroller.clientHeight - 40) scroller.scrollTop = line.offsetTop - 120;
  }

  tableRow(row) {
    const [line, pictures, address] = ["tr", "td", "td"].map((tag) => element(tag));
    pictures.append(...picturesOf(row, this.tab.pictures, THUMBNAIL_M));
    address.append(
      element("b", titleOf(row)),
      element("small", joined(" · ", townLine(row), ...this.tab.remarks(row))),
      element("small", this.tab.reason(row), "reason"),
      badgesOf(row),
    );
    const figures = [pools.pool_homes_nearby[row], confidenceOf(row)];
    line.append(pictures, address, ...figures.map((figure) => element("td", figure, "figure")));
    line.classList.toggle("chosen", row === this.chosen);
    line.tabIndex = 0;
    line.onclick = () => this.onPick(row);
    line.onkeydown = (event) => {
      if (event.key === "Enter") this.onPick(row);
    };
    return line;
  }
}
