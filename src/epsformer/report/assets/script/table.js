// Tables with a column for each token. They wrap into bands of tokens, so that nothing is clipped.

const NAME_WIDTHS = [8, 34]; // the least and the most characters of a name beside its values
const MAX_CELL = 36; // characters; longer values wrap
const ROOMY = 75; // characters: with this much room, names always stand beside their values
const PADDING = 1.7; // of a cell, in characters

function characterWidth(pane) {
  const probe = add(pane, "span", "0".repeat(20), "probe");
  const { width } = probe.getBoundingClientRect();
  probe.remove();
  return width / 20;
}

function shade(cell, value, top) {
  const share = value / top || 0;
  cell.style.background = `rgb(${share < 0 ? "226 120 40" : "36 86 201"} / ${0.24 * Math.min(1, Math.abs(share))})`;
}

function addName(line, { index, name, badge }) {
  const cell = add(line, "th", "", "holds");
  cell.scope = "row";
  if (index !== undefined) add(cell, "span", index, "index");
  add(cell, "span", name, "name");
  if (badge) add(cell, "span", badge, "badge");
  return cell;
}

/**
 * Draw the columns `tokens` of `rows` into `pane`. A row is {name, texts}, and may have an `index`,
 * a `badge`, a `kind` for its class, `values` to shade by, and `notes` for its cells.
 */
function addTable(pane, headings, rows, tokens = range(headings.length)) {
  const room = pane.clientWidth / characterWidth(pane);
  const lengths = (texts) => largest(tokens.map((j) => texts[j].length));
  const cell =
    PADDING +
    Math.max(
      Math.min(12, lengths(headings) * 0.85),
      largest(rows.map((row) => Math.min(MAX_CELL, lengths(row.texts)))),
    );
  const longest = largest(
    rows.map(({ index, name, badge }) => name.length + (index === undefined ? 0 : 4) + (badge ? 9 : 0)),
  );
  const names = 2 * PADDING + Math.max(NAME_WIDTHS[0], Math.min(NAME_WIDTHS[1], longest, room / 3));
  const bandsIn = (width) => Math.ceil(tokens.length / Math.max(1, Math.floor(width / cell)));
  const isBeside =
    room >= ROOMY || (longest < 2 * names && room - names >= cell && bandsIn(room - names) === bandsIn(room));
  const size = Math.ceil(tokens.length / bandsIn(isBeside ? room - names : room));

  for (let start = 0; start < tokens.length; start += size) {
    const band = tokens.slice(start, start + size);
    const table = add(pane, "table", "", isBeside ? "tokens" : "tokens stacked");
    table.style.width = isBeside ? `min(100%, ${names + band.length * cell}ch)` : "100%";
    if (isBeside) add(table, "col").style.width = `${names - 0.5}ch`;
    const head = add(table, "tr");
    if (isBeside) add(head, "th");
    for (const j of band) add(head, "th", headings[j]).scope = "col";
    for (const row of rows) {
      const body = add(table, "tbody", "", row.kind ?? "");
      let line = add(body, "tr");
      addName(line, row).colSpan = isBeside ? 1 : band.length;
      if (!isBeside) line = add(body, "tr");
      const top = row.values && largest(row.values.filter(Number.isFinite).map(Math.abs));
      for (const j of band) {
        const value = add(line, "td", row.texts[j]);
        if (row.notes) add(value, "small", row.notes[j]);
        if (row.values) shade(value, row.values[j], top);
      }
    }
  }
}

/** The tokens that the page's tables show, when there are too many for all. */
class TokenWindow {
  start = 0;

  constructor({ window, first }) {
    Object.assign(this, { size: window, first });
  }

  /** Their positions in the stream, after that of a start token if `withStart`. */
  tokens(run, withStart = false) {
    const own = range(run.held).slice(this.first + this.start, this.first + this.start + this.size);
    return withStart && !this.start ? [...range(this.first), ...own] : own;
  }

  note(run) {
    const [shown, count] = [this.tokens(run).length, run.tokens - this.first];
    return shown < count
      ? `Showing tokens ${this.start} to ${this.start + shown - 1} of ${whole(count)}.`
      : "";
  }

  addChoice(parent, run, changed) {
    const count = run.held - this.first;
    if (count <= this.size) return;
    const starts = range(Math.ceil(count / this.size)).map((index) => index * this.size);
    const options = starts.map((start) => [start, `${start} to ${Math.min(count, start + this.size) - 1}`]);
    addChoice(parent, "Tokens", options, this.start, (start) => {
      this.start = start;
      changed();
    });
  }
}
