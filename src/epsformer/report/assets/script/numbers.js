// A model of real numbers: reading its input, and laying out its input and its result.

const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const MAX_SHOWN = 12; // features, and outputs

function readNumber(page, word) {
  if (!DECIMAL.test(word)) throw new BadInput(`${quoted(word)} is not a number.`);
  const value = (page.dtype === "float32" ? Math.fround : Number)(word) + 0;
  if (!Number.isFinite(value)) throw new BadInput(`${quoted(word)} is too large for ${page.dtype}.`);
  return value;
}

function lengthsText({ lengths }, noun) {
  if (lengths.length === 1) return counted(lengths[0], noun);
  const steps = lengths[1] - lengths[0] > 1 ? `, in steps of ${lengths[1] - lengths[0]}` : "";
  return `${lengths[0]} to ${counted(lengths.at(-1), noun)}${steps}`;
}

class Numbers {
  window = 16; // tokens in a table
  first = 0; // the first position that has a token of the input

  constructor(page) {
    Object.assign(this, { page, truthName: page.promise.source === "fit" ? "the fit" : "true value" });
  }

  get expected() {
    const { page } = this;
    return page.features > 1
      ? `${lengthsText(page, "token")} of ${page.features} numbers each`
      : lengthsText(page, "number");
  }

  get hint() {
    const { inputNames, features } = this.page;
    const names = inputNames?.length <= MAX_SHOWN ? ` (${inputNames.join(", ")})` : "";
    return `Type ${this.expected}${names}${features > 1 ? ", with ; between tokens" : ""}, and press Enter.`;
  }

  /** Numbers, token by token. Brackets or semicolons may group them into tokens. */
  read(text) {
    const { page } = this;
    const plain = text.replaceAll("−", "-");
    if (/(^|[,;[(])\s*[,;]/.test(plain))
      throw new BadInput("A number is missing before a comma or a semicolon.");
    const groups = plain
      .split(/[;[\]()]/)
      .map((group) => group.split(/[\s,]+/).filter(Boolean))
      .filter((group) => group.length);
    const values = groups.flat().map((word) => readNumber(page, word));
    const tokens = values.length / page.features;
    if (!page.lengths.includes(tokens))
      throw new BadInput(`Expected ${this.expected}, got ${counted(values.length, "number")}.`);
    const odd = groups.length > 1 ? groups.findIndex((group) => group.length !== page.features) : -1;
    if (odd >= 0)
      throw new BadInput(
        `Expected ${counted(page.features, "number")} for token ${odd}, got ${groups[odd].length}.`,
      );
    return range(tokens).map((j) => values.slice(j * page.features, (j + 1) * page.features));
  }

  write(x) {
    return x
      .map((token) => token.map((value) => exactText(value, this.page.dtype)).join(", "))
      .join(this.page.features > 1 ? "; " : ", ");
  }

  /** A row of the table, or short decimals in the domain, if a few tries find some there. */
  random(model, tokens) {
    const { page } = this;
    const { table } = model.target;
    if (table) return table.inputs[Math.floor(Math.random() * table.inputs.length)];
    const draw = (token, feature) => {
      const [lo, hi] = [page.region.lo, page.region.hi].map((end) => entryOf(end, token, feature));
      const value = Number((lo + (hi - lo) * Math.random()).toPrecision(page.digits - 1));
      return readNumber(page, String(Math.min(hi, Math.max(lo, value))));
    };
    for (let tries = 1; ; tries++) {
      const x = range(tokens).map((token) => range(page.features).map((feature) => draw(token, feature)));
      if (tries === 200 || judge(page, {}, x).standing === "inside") return x;
    }
  }

  /** The headings of a table's columns, or shorter ones for the axes of a pattern. */
  headings(run, isShort = false) {
    const names = this.page.features === 1 && this.page.inputNames;
    return range(run.held).map((j) => (names ? names[j] : isShort ? String(j) : `token ${j}`));
  }

  /** A row's name, from a table's columns if all tokens share it, and else a name for each cell. */
  named(word, names, count, index, run) {
    const own = names && range(run.held).map((j) => names[(j * count + index) % names.length]);
    if (own?.every((name) => name === own[0])) return { name: `${word} ${own[0]}` };
    return {
      name: count > 1 ? `${word} ${index}` : word,
      notes: names === this.page.inputNames && count === 1 ? null : own,
    };
  }

  inputRows(run, word = "input") {
    const { features, inputNames, dtype } = this.page;
    return transposed(run.x)
      .slice(0, MAX_SHOWN)
      .map((values, feature) => ({
        ...this.named(word, inputNames, features, feature, run),
        texts: values.map((value) => exactText(value, dtype)),
        kind: "given",
      }));
  }

  /** For each output: its row, and those of the true value and the error if they are known. */
  resultRows(run) {
    const { outputs, outputNames } = this.page;
    return transposed(run.output)
      .slice(0, MAX_SHOWN)
      .map((values, k) => {
        const truths = run.truth ? column(run.truth, k) : [];
        const [texts, truthTexts] = pairTexts(this.page, values, truths);
        const output = { ...this.named("output", outputNames, outputs, k, run), texts, kind: "output" };
        if (!run.truth) return [output];
        const isKnown = (j) => Number.isFinite(truths[j]);
        return [
          output,
          {
            name: this.truthName,
            texts: truthTexts.map((text, j) => (isKnown(j) ? text : "undefined")),
            kind: "expected",
          },
          {
            name: "error",
            texts: values.map((value, j) => (isKnown(j) ? errorText(Math.abs(value - truths[j])) : "")),
            kind: "error",
          },
        ];
      });
  }

  get leftOut() {
    const { features, outputs } = this.page;
    return Math.max(features, outputs) > MAX_SHOWN
      ? `Showing at most ${MAX_SHOWN} features and outputs.`
      : "";
  }
}
