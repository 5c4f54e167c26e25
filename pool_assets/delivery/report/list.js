// The searchable table. It holds one page of rows, whatever the size of the delivery.

const PAGE_ROWS = 50;
const THUMBNAIL_M = 24;
const LISTS = {
  homes: (row) => pools.destination[row] === "homes",
  new: (row) => pools.change[row] === "new",
  needs_review: (row) => pools.destination[row] === "needs_review",
  shared: (row) => pools.destination[row] === "shared",
};

/** Lower case, without accents or punctuation, and with a space before each word. */
function plain(text) {
  const bare = text.normalize("NFD").replace(/[\p{M}'’]/gu, "");
  return ` ${bare.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, " ")}`;
}

class PoolList {
  constructor(onPick) {
    Object.assign(this, { onPick, name: "homes", order: "", page: 0, chosen: null });
    this.allRows = this.matches = everyPool.filter(isRow);
    for (const tab of $("#tabs").children) tab.onclick = () => this.open(tab.dataset.list);
    for (const button of document.querySelectorAll("[data-sort]")) {
      button.onclick = () => {
        this.order = button.dataset.sort;
        this.open(this.name);
      };
    }
    $("#previous").onclick = () => this.turnTo(this.page - 1);
    $("#next").onclick = () => this.turnTo(this.page + 1);
    this.openFirstWithRows();
  }

  /** Keep the rows in which each word starts some word of the address, or the row with this ID. */
  search(query) {
    this.texts ??= everyPool.map((pool) => plain(`${streetLine(pool)} ${townLine(pool)}`));
    const words = plain(query).match(/ \S+/g) ?? [];
    const id = query.trim();
    const household = pools.household_id[pools.pool_id.indexOf(id)] || id;
    this.matches = this.allRows.filter(
      (row) =>
        words.every((word) => this.texts[row].includes(word)) ||
        pools.pool_id[row] === id ||
        pools.household_id[row] === household,
    );
    this.openFirstWithRows();
  }

  openFirstWithRows() {
    const names = [this.name, "homes", "needs_review", "shared"];
    this.open(names.find((name) => this.matches.some(LISTS[name])) ?? this.name);
  }

  open(name) {
    this.name = name;
    this.rows = this.matches.filter(LISTS[name]);
    const values = pools[this.order];
    if (values) this.rows.sort((a, b) => values[b] - values[a]);
    for (const tab of $("#tabs").children) {
      tab.ariaPressed = tab.dataset.list === name;
      tab.lastElementChild.textContent = counted(this.matches.filter(LISTS[tab.dataset.list]).length);
    }
    for (const button of document.querySelectorAll("[data-sort]")) {
      button.ariaPressed = button.dataset.sort === this.order;
    }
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

  /** Mark a row, turning to its list and page if need be. */
  choose(row) {
    this.chosen = row;
    $("#rows .chosen")?.classList.remove("chosen");
    if (row === null) return;
    if (!this.rows.includes(row)) this.open(pools.destination[row]);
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
    const [line, picture, address] = ["tr", "td", "td"].map((tag) => element(tag));
    const remarks = {
      homes: [pools.pool_count[row] > 1 && `${pools.pool_count[row]} pools`, areaOf(row)],
      needs_review: [pools.review_reason[row]],
      shared: [pools.property_type[row].replace("_", "-")],
    }[pools.destination[row]];
    picture.append(pictureOf(row, THUMBNAIL_M));
    address.append(
      element("b", streetLine(row) || "No address"),
      element("small", joined(" · ", townLine(row), ...remarks)),
    );
    const confidence = streetLine(row) && percent(pools.link_confidence[row]);
    line.append(picture, address);
    line.append(element("td", pools.pool_homes_nearby[row], "figure"), element("td", confidence, "figure"));
    line.classList.toggle("chosen", row === this.chosen);
    line.tabIndex = 0;
    line.onclick = () => this.onPick(row);
    line.onkeydown = (event) => event.key === "Enter" && this.onPick(row);
    return line;
  }
}
