// A proof model's four moves on the current input. Numbers and captions follow the stream itself.

const [PROOF_TOKENS, PROOF_ROWS] = [8, 3];

class Walk {
  constructor(view) {
    Object.assign(this, view, { cuts: view.page.moves });
  }

  /** Rows of a table for the stream once `after` blocks have run. */
  state(run, after, name, count = this.page.features) {
    const rows = stateOf(run, after).slice(0, Math.min(count, PROOF_ROWS));
    return rows.map((values, row) => ({ name: count > 1 ? `${name} ${row}` : name, texts: this.tidy(run, values) }));
  }

  /** Softmax leaves traces far below a cell's width, which would only distract here. */
  tidy(run, values, near = 1e-6) {
    const texts = rowTexts(this.page, run, values);
    return floatsOf(run, values).map((value, j) => {
      const rounded = Math.round(value * 1e4) / 1e4;
      return Math.abs(value) < 1e11 && Math.abs(value - rounded) < near ? String(rounded) : texts[j];
    });
  }

  /** Each token's code: m·(z_0 + m·z_1 + ...), for m cells a side. */
  codes(run, after, name) {
    const { of, add, mul } = run.arithmetic;
    const [size, rows] = [of(this.mesh.size), stateOf(run, after).slice(0, this.page.features)];
    const codes = range(run.held).map((j) => rows.reduceRight((sum, row) => mul(add(sum, row[j]), size), of(0)));
    const isNear = (code) => Math.abs(code - Math.round(code)) < 0.25 && Math.abs(code) < 1e15;
    const texts = rowTexts(this.page, run, codes);
    return { name, texts: floatsOf(run, codes).map((code, j) => (isNear(code) ? String(Math.round(code)) : texts[j])) };
  }

  /** The blocks from `start` to `stop` - 1 that change a token's code, and those tokens. */
  changes(run, start, stop) {
    let before = this.codes(run, start).texts;
    return run.history.filter(({ after }) => start < after && after <= stop).flatMap(({ after }) => {
      const now = this.codes(run, after).texts;
      const tokens = range(run.held).filter((j) => now[j] !== before[j]);
      before = now;
      return tokens.length ? [{ block: after - 1, tokens }] : [];
    });
  }

  example(id, run, caption, rows, remark = "") {
    const pane = add(byId(id), "div", "", "example");
    add(pane, "h4", caption);
    addTable(pane, this.kind.headings(run), rows, range(Math.min(run.held, PROOF_TOKENS)));
    if (remark) add(pane, "p", remark, "aside");
  }

  floats(run, after) {
    return stateOf(run, after).slice(0, this.page.features).flatMap((row) => floatsOf(run, row));
  }

  isErased(run) {
    return this.floats(run, this.cuts.filter).some((z) => z < -1) && this.floats(run, this.cuts.sweep).every((z) => Math.abs(z) < 1e-9);
  }

  quantise(run) {
    const rows = [...this.kind.inputRows(run).slice(0, PROOF_ROWS), ...this.state(run, this.cuts.filter, "quantised")];
    const hasSentinel = !this.page.positions && this.floats(run, this.cuts.filter).some((z) => z < -1);
    let caption = `Each number moves to the start of its cell, a multiple of 1/${this.mesh.size}`;
    if (run.standing === "box") caption = hasSentinel ? "A number outside the box becomes the sentinel" : "A number is outside the box";
    else if (this.verdict.excluded?.kind === "strip") caption = `Token ${this.verdict.excluded.token} is on a strip, where it may stop between two stairs`;
    this.example("move-quantise", run, caption, rows);
  }

  filter(run, subject) {
    const [before, after] = [this.cuts.filter, this.cuts.sweep].map((cut) => this.floats(run, cut));
    let caption = `${subject} is on a ramp, so it neither passes nor is erased`;
    if (before.every((z, entry) => Math.abs(z - after[entry]) < 1e-6)) caption = `${subject} passes`;
    else if (this.isErased(run)) caption = `${subject} holds a sentinel, and is erased`;
    this.example("move-filter", run, caption, [...this.state(run, this.cuts.filter, "before"), ...this.state(run, this.cuts.sweep, "after")]);
  }

  context(run, caption) {
    const { sweep, shift, detect } = this.cuts;
    const sweeps = this.changes(run, sweep, shift).slice(0, PROOF_TOKENS).map(({ block, tokens }) => (
      { ...this.codes(run, block + 1, `block ${whole(block)} moves token${tokens.length > 1 ? "s" : ""} ${tokens.join(", ")}`), kind: "changed" }
    ));
    const cells = this.codes(run, sweep, "cell number");
    const isTied = new Set(cells.texts).size < cells.texts.length;
    let remark = isTied ? "Tokens in one cell are swept together, so their codes stay below all valid ones." : "";
    if (this.isErased(run)) remark = "The filter left every token at 0, which gives no valid code.";
    this.example("move-context", run, caption, [cells, ...sweeps, this.codes(run, detect, "code, after the last head")], remark);
  }

  /** The cell, the point of it at which the table took f, and the blocks that write those values. */
  tableRows(run) {
    const digits = this.mesh.digits(run.x);
    const [centre, digitsShown] = [this.mesh.centre(digits), this.page.digits - 1];
    const rows = (name, matrix, write) => transposed(matrix).slice(0, PROOF_ROWS).map((values, k) => (
      { name: matrix[0].length > 1 ? `${name} ${k}` : name, texts: values.map((value, j) => write(value, j, k)) }
    ));
    const cell = rows("cell", digits, (digit, j, k) => this.mesh.ends(digit, j, k).map((end) => numberText(end, digitsShown - 1)).join(" to "));
    const value = this.model.truthAt(centre);
    const fired = this.changes(run, this.cuts.lookup, this.cuts.clamp);
    const blocks = range(run.held).map((j) => fired.find(({ tokens }) => tokens.includes(j))?.block);
    return [
      ...cell,
      ...rows("its centre", centre, (v) => numberText(v, digitsShown)),
      ...(value ? rows("f at the centre", value, (v) => numberText(v, this.page.digits)) : []),
      { name: "written by block", texts: blocks.map((block) => (block === undefined ? "none" : whole(block))) },
    ];
  }

  lookup(run) {
    const { excluded } = this.verdict;
    const isPlain = run.standing === "inside" && !excluded;
    const [caption, remark] = {
      plain: ["The table holds f at the centre of the cell", "The output differs from the true value by as much as f changes between the centre and the input."],
      tie: ["Two tokens share a cell, so the detector gives 0", "This input is in the excluded set, and its output is not near the true value. The proof accepts that: such cells take up less and less of K as the mesh gets finer, and so does their share of the integral."],
      strip: ["On a strip, a code may miss its block", "This input is in the excluded set. Only the final clamp limits its output, and the strips are so thin that the integral hardly notices."],
      edge: ["The edge of K may cut this cell", "This input is in the excluded set. The whole cell gets f at one point of K, or 0, although f jumps to 0 at the edge."],
      rim: ["The input is just outside K", "It is in the excluded set: the model need not be 0 this close to the edge."],
      zero: ["Outside K, the output is 0", "The theorem takes f to be 0 there."],
      none: ["Outside K, nothing is promised", "The output need not be near the function's value."],
    }[excluded?.kind ?? (isPlain ? "plain" : this.page.promise.zeroOutside ? "zero" : "none")];
    const results = this.kind.resultRows(run).slice(0, PROOF_ROWS).flat();
    this.example("move-lookup", run, caption, [this.codes(run, this.cuts.detect, "code"), ...(isPlain ? this.tableRows(run) : []), ...results], remark);
  }

  /** The input, with one entry replaced. */
  variant(name, token, value) {
    const x = this.run.x.map((values) => [...values]);
    x[token][0] = value;
    return this.model.variant(name, x);
  }

  /** The centre of a cell for the last token that is far from every token's. */
  freeCentre() {
    const last = this.run.x.length - 1;
    const taken = column(this.mesh.digits(this.run.x), 0);
    const clearance = (digit) => Math.min(...taken.map((other) => Math.abs(other - digit)));
    const best = range(this.mesh.size).reduce((a, b) => (clearance(b) > clearance(a) ? b : a));
    return total(this.mesh.ends(best, last, 0)) / 2;
  }

  show() {
    const { page, run } = this;
    for (const move of ["quantise", "filter", "context", "lookup"]) emptied(`move-${move}`);
    this.quantise(run);
    if (!page.positions) {
      this.filter(run, "The sample");
      if (run.standing !== "box") this.filter(this.variant("outside", 0, this.cuts.outside), "With token 0 outside the box, the sample");
    }
    this.context(run, "The sample");
    if (run.tokens > 1 && run.standing !== "box") this.context(this.variant("moved", run.tokens - 1, this.freeCentre()), "With the last token moved");
    this.lookup(run);
  }
}
