// A table that sorts by any column. A column is { heading, key, format, order, classOf }: one with a format holds
// numbers, and one with an order sorts its words in that order. The first column stays in view.
class Table {
  constructor(table, columns, records) {
    this.table = table;
    this.head = table.createTHead().insertRow();
    this.body = table.createTBody();
    this.records = [...records];
    this.rows = new Map(records.map((record) => [record, this.body.insertRow()]));
    for (const column of columns) this.addColumn(column);
  }

  addColumn(column) {
    const { heading, key, format, classOf } = column;
    const title = this.head.appendChild(document.createElement("th"));
    title.appendChild(document.createElement("button")).textContent = heading;
    title.className = format ? "number" : "";
    title.onclick = () => this.sort(column, title);
    for (const [record, row] of this.rows) {
      const cell = row.insertCell();
      const value = record[key] ?? null;
      cell.textContent = value === null ? "–" : format ? format(value, record) : value;
      cell.className = `${title.className} ${classOf?.(record) ?? ""}`.trim();
    }
  }

  sort({ key, format, order }, title) {
    const descending = title.ariaSort ? title.ariaSort === "ascending" : Boolean(format);
    for (const other of this.head.cells) other.ariaSort = null;
    title.ariaSort = descending ? "descending" : "ascending";
    let compare = new Intl.Collator("en", { numeric: true }).compare;
    if (format) compare = (a, b) => a - b;
    if (order) compare = (a, b) => order.indexOf(a) - order.indexOf(b);
    this.records.sort(({ [key]: a }, { [key]: b }) =>
      a == null || b == null ? (a == null) - (b == null) : (descending ? -1 : 1) * compare(a, b));
    this.body.append(...this.records.map((record) => this.rows.get(record)));
    this.table.parentElement.scrollTop = 0;
  }

  // By mouse, or by Enter or the space bar. The arrow keys move between rows.
  onChoice(choose) {
    for (const [record, row] of this.rows) {
      row.tabIndex = 0;
      row.onclick = () => choose(record);
      row.onkeydown = (event) => {
        const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
        if (step) this.rows.get(this.shown[this.shown.indexOf(record) + step])?.focus();
        else if (["Enter", " "].includes(event.key)) choose(record);
        else return;
        event.preventDefault();
      };
    }
  }

  showOnly(isShown) {
    for (const [record, row] of this.rows) row.hidden = !isShown(record);
  }

  get shown() {
    return this.records.filter((record) => !this.rows.get(record).hidden);
  }

  // The rows that are shown, in their order, with the values as the run's own tables have them.
  save(keys, fileName) {
    const lines = [keys, ...this.shown.map((record) => keys.map((key) => record[key] ?? "NA"))];
    const text = lines.map((cells) => `${cells.map(asCell).join("\t")}\n`).join("");
    const href = URL.createObjectURL(new Blob([text], { type: "text/tab-separated-values" }));
    Object.assign(document.createElement("a"), { href, download: fileName }).click();
  }
}

// As in AMBER's tables, a name must not start a formula or a quotation.
function asCell(value) {
  if (typeof value !== "string") return value;
  return value.startsWith('"') ? `"${value.replaceAll('"', '""')}"` : value.replace(/^'*=/, "'$&");
}

const fixed = (digits, scale = 1) => (value) => (value * scale).toFixed(digits);
const usedIn = (records) => ({ key }) => records.some((record) => (record[key] ?? "") !== "");
