// What a proof model's stream shows, as rows of tables.

const PROOF_ROWS = 3;

class ProofReadings {
  constructor(view) {
    Object.assign(this, view, { cuts: view.page.moves });
  }

  /** Rows of a table for the stream once `after` blocks have run. */
  state(run, after, name) {
    const count = this.page.features;
    const rows = stateOf(run, after).slice(0, Math.min(count, PROOF_ROWS));
    return rows.map((values, row) => ({
      name: count > 1 ? `${name} ${row}` : name,
      texts: this.tidy(run, values),
    }));
  }

  /** Softmax leaves traces far below a cell's width, which would only distract here. */
  tidy(run, values) {
    const texts = rowTexts(this.page, run, values);
    return floatsOf(run, values).map((value, j) => {
      const rounded = Math.round(value * 1e4) / 1e4;
      return Math.abs(value) < 1e11 && Math.abs(value - rounded) < 1e-6 ? String(rounded) : texts[j];
    });
  }

  /** Each token's code: m·(z_0 + m·z_1 + ...), for m cells a side. */
  codes(run, after, name) {
    const { of, add, mul } = run.arithmetic;
    const [size, rows] = [of(this.mesh.size), stateOf(run, after).slice(0, this.page.features)];
    const codes = range(run.held).map((j) =>
      rows.reduceRight((sum, row) => mul(add(sum, row[j]), size), of(0)),
    );
    const isNear = (code) => Math.abs(code - Math.round(code)) < 0.25 && Math.abs(code) < 1e15;
    const texts = rowTexts(this.page, run, codes);
    return {
      name,
      texts: floatsOf(run, codes).map((code, j) => (isNear(code) ? String(Math.round(code)) : texts[j])),
    };
  }

  /** The blocks from `start` to `stop` - 1 that change a token's code, and those tokens. */
  changes(run, start, stop) {
    let before = this.codes(run, start).texts;
    return run.history
      .filter(({ after }) => start < after && after <= stop)
      .flatMap(({ after }) => {
        const now = this.codes(run, after).texts;
        const tokens = range(run.held).filter((j) => now[j] !== before[j]);
        before = now;
        return tokens.length ? [{ block: after - 1, tokens }] : [];
      });
  }

  floats(run, after) {
    return stateOf(run, after)
      .slice(0, this.page.features)
      .flatMap((row) => floatsOf(run, row));
  }

  isErased(run) {
    return (
      this.floats(run, this.cuts.filter).some((z) => z < -1) &&
      this.floats(run, this.cuts.sweep).every((z) => Math.abs(z) < 1e-9)
    );
  }

  /** The cell, the point of it at which the table took f, and the blocks that write those values. */
  tableRows(run) {
    const digits = this.mesh.digits(run.x);
    const [centre, digitsShown] = [this.mesh.centre(digits), this.page.digits - 1];
    const rows = (name, matrix, write) =>
      transposed(matrix)
        .slice(0, PROOF_ROWS)
        .map((values, k) => ({
          name: matrix[0].length > 1 ? `${name} ${k}` : name,
          texts: values.map((value, j) => write(value, j, k)),
        }));
    const cell = rows("cell", digits, (digit, j, k) =>
      this.mesh
        .ends(digit, j, k)
        .map((end) => numberText(end, digitsShown - 1))
        .join(" to "),
    );
    const value = this.model.truthAt(centre);
    const fired = this.changes(run, this.cuts.lookup, this.cuts.clamp);
    const blocks = range(run.held).map((j) => fired.find(({ tokens }) => tokens.includes(j))?.block);
    return [
      ...cell,
      ...rows("its centre", centre, (v) => numberText(v, digitsShown)),
      ...(value ? rows("f at the centre", value, (v) => numberText(v, this.page.digits)) : []),
      {
        name: "written by block",
        texts: blocks.map((block) => (block === undefined ? "none" : whole(block))),
      },
    ];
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
}
