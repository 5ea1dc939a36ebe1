// A run is one input's way through the model. The page computes it, or else replays a recorded one.
//
//   x, output, truth   (tokens, features or outputs); a recording holds the first few of each
//   tokens, held       how many tokens there are, and how many the states hold
//   history            the states {after, rows}; a recording leaves rows and states out
//   effects            attention block -> how far its heads move the stream
//   patterns(block)    [{head, uniform, weights}], with a row of weights for each token held
//   variable(index)    {values}, with a row for each direction, or a token model's {texts}

const stateOf = (run, after) => lastBy(run.history, after).rows;
const floatsOf = (run, row) => row.map(run.arithmetic.toNumber);

class LiveModel {
  constructor(page, { weights, labels, variables, ...target }) {
    Object.assign(this, { page, labels, target, arithmetic: arithmeticOf(page), isLive: true });
    this.network = new Network(weights, this.arithmetic);
    this.readers = variables.map((variable) => new VariableReader(variable, this.arithmetic));
  }

  /** The parts of a run that come from the weights alone. */
  forward(rows) {
    const { network, arithmetic } = this;
    const run = { ...network.run(rows), arithmetic, tokens: rows[0].length, held: rows[0].length };
    run.patterns = (block) =>
      network.headsOf(block, stateOf(run, block)).map(({ head, uniform, shares }) => ({
        head,
        uniform,
        weights: range(run.tokens).map((j) => floatsOf(run, shares(j))),
      }));
    const known = [];
    run.variable = (index) => {
      const { block, isMidway } = this.page.variables[index];
      const rows = isMidway ? run.midways.get(block - 1) : stateOf(run, block);
      return (known[index] ??= this.readers[index].read(run, rows));
    };
    return run;
  }

  run(x) {
    const run = this.forward(this.network.embed(x));
    const output = transposed(
      run.history
        .at(-1)
        .rows.slice(0, this.page.outputs)
        .map((row) => floatsOf(run, row)),
    );
    const { standing, truth } = judge(this.page, this.target, x);
    const outputs = output.flat();
    const errors = truth
      ?.flat()
      .flatMap((value, entry) =>
        Number.isFinite(value) || !Number.isFinite(outputs[entry]) ? [Math.abs(outputs[entry] - value)] : [],
      );
    return Object.assign(run, { x, output, standing, truth, error: errors?.length ? largest(errors) : null });
  }

  opening() {
    return this.run(this.page.sample);
  }

  /** `name` is for a recording, which has only the variants that it was made with. */
  variant(name, x) {
    return this.run(x);
  }

  truthAt(x) {
    return judge(this.page, this.target, x).truth;
  }
}

class RecordedModel {
  constructor(page, { labels, runs, atCentre }) {
    Object.assign(this, { labels, runs, atCentre, isLive: false });
  }

  opening() {
    return this.variant("sample");
  }

  variant(name) {
    const { history, attention, variables, output, truth, error, ...rest } = this.runs[name];
    const numbers = (matrix) => matrix.map((row) => row.map(Number)); // JSON has no NaN, so it is text
    const rowsOf = (rows) =>
      Object.assign(
        [],
        Object.fromEntries(Object.entries(rows).map(([row, values]) => [row, values.map(Number)])),
      );
    return {
      ...rest,
      arithmetic: floatingPoint(Number),
      history: history.map(({ after, rows }) => ({ after, rows: rowsOf(rows) })),
      effects: new Map(
        Object.entries(attention).map(([block, { effect }]) => [Number(block), Number(effect)]),
      ),
      patterns: (block) =>
        attention[block].heads.map((head) => ({ ...head, weights: numbers(head.weights) })),
      variable: (index) => variables[index],
      output: numbers(output),
      truth: truth && numbers(truth),
      error: error === null ? null : Number(error),
    };
  }

  truthAt() {
    return this.atCentre?.map((row) => row.map(Number));
  }
}

/** (row, after) -> what that row holds once so many blocks have run. */
function rowNamer({ names, changes }) {
  const byRow = new Map();
  for (const [after, row, name] of changes) {
    if (!byRow.has(row)) byRow.set(row, []);
    byRow.get(row).push({ after, name: names[name] });
  }
  return (row, after) => lastBy(byRow.get(row) ?? [], after)?.name ?? "0";
}
