// Reading a variable from the stream: as numbers, or as the value whose code is nearest.

class VariableReader {
  constructor({ directions, codes, texts }, arithmetic) {
    Object.assign(this, {
      texts,
      size: directions.shape[1],
      directions: new Matrices(directions, arithmetic),
    });
    this.codes = codes && new Matrices(codes, floatingPoint(Number));
  }

  /** {values}, with a row for each direction, or {texts}. */
  read(run, rows) {
    const found = this.directions.times(0, rows);
    const values = range(this.size).map((k) =>
      found[k] ? floatsOf(run, found[k]) : Array(run.tokens).fill(0),
    );
    return this.codes
      ? { texts: range(run.tokens).map((j) => (j ? this.decode(column(values, j)) : "")) }
      : { values };
  }

  /** Values share a code if nothing in the model needs them apart. */
  decode(point) {
    const { rows, columns, values } = this.codes;
    const distances = this.texts.map(() => 0); // less the point's own size, which is the same for all
    values.forEach((code, entry) => {
      const own = point[columns[entry]];
      distances[rows[entry]] += Math.abs(code - own) - Math.abs(own);
    });
    const least = distances.reduce((a, b) => Math.min(a, b));
    const close = 1e-7 * largest(values.map(Math.abs));
    const alike = this.texts.filter((_, place) => distances[place] <= least + close);
    if (alike.length === 1) return alike[0];
    return `one of ${(alike.length > 4 ? [...alike.slice(0, 3), "…"] : alike).join(", ")}`;
  }
}

/** Rows of a table for variable `index`, empty before the column `first`. None if it was not recorded. */
function variableRows(page, run, index, first) {
  const { values, texts } = run.variable(index) ?? {};
  if (texts) return [{ name: "value", texts: texts.map((text, j) => (j < first ? "" : visible(text))) }];
  return (values ?? []).map((row, k) => {
    const shown = row.slice(first).map(Number);
    const blank = Array(first).fill("");
    const name = values.length > 1 ? `direction ${k}` : "value";
    return {
      name,
      values: [...blank.map(Number), ...shown],
      texts: [...blank, ...rowTexts(page, { arithmetic: floatingPoint(Number) }, shown)],
    };
  });
}
