// A token model. Its runs have the start token at position 0, and `x` holds the others as text.

const GENERATING_MS = 4000;

class LiveTokens extends LiveModel {
  constructor(page, stored) {
    super(page, stored);
    this.program = stored.program;
    this.ids = new Map(this.program.words.map((word, id) => [word, id]));
    this.start = this.ids.size;
  }

  /** The run of the weights, with each position's output: a number, or the place of a label. */
  predict(x) {
    const { embedding, unembedding, one, zero } = this.network;
    const ids = [this.start, ...x.map((word) => this.ids.get(word))];
    const run = this.forward(
      this.network.embed(ids.map((id) => embedding.times(id, [[one]]).map(([value]) => value))),
    );
    const logits = unembedding.times(0, run.history.at(-1).rows);
    const logitsAt = (j) => range(this.page.outputs).map((label) => logits[label]?.[j] ?? zero);
    const choose = (values) => (this.page.tokens.numerical ? values[0] : values.indexOf(topOf(values)));
    return Object.assign(run, { x, ids, output: ids.map((_, j) => [j ? choose(logitsAt(j)) : NaN]) });
  }

  run(x) {
    const { steps, output, labelOf, labels } = this.program;
    const { numerical } = this.page.tokens;
    const run = this.predict(x);
    const found = new ProgramRun(steps, run.ids.slice(1), this.page.causal);
    Object.assign(run, {
      labels,
      standing: "undefined",
      step: found.undefinedStep,
      truth: null,
      error: null,
    });
    if (found.undefinedStep !== null) return run;
    const truth = numerical ? found.numbers(output) : found.places(output).map((place) => labelOf[place]);
    const errors = truth.map((value, j) => Math.abs(value - run.output[j + 1][0]));
    const error = numerical ? largest(errors) : errors.filter(Boolean).length;
    return Object.assign(run, { standing: "inside", truth: [NaN, ...truth].map((value) => [value]), error });
  }

  /** Up to `count` tokens, each the output at the last one so far, and why there are no more. */
  generate(prompt, count) {
    const [made, deadline] = [[], performance.now() + GENERATING_MS];
    while (made.length < count) {
      if (prompt.length + made.length === this.page.lengths.at(-1))
        return { made, end: "The sequence is now as long as the model can read." };
      const [id] = this.predict([...prompt, ...made]).output.at(-1);
      if (id === this.start) return { made, end: "The model's next output is None, which ends the text." };
      made.push(this.program.words[id]);
      if (performance.now() > deadline) break;
    }
    return { made, end: "" };
  }
}

class Tokens extends Numbers {
  window = 64;
  first = 1;

  constructor(page, model) {
    super(page);
    this.model = model;
  }

  get vocabulary() {
    const { words } = this.model.program;
    return (words.length > 40 ? [...words.slice(0, 30), "…", words.at(-1)] : words).map(visible).join(" ");
  }

  get hint() {
    const spaces = this.page.tokens.spaced ? ", with spaces between them" : "";
    return `Type ${lengthsText(this.page, "token")}${spaces}, and press Enter. The vocabulary is: ${this.vocabulary}`;
  }

  /** By characters if every token is one, and otherwise by words. A space that is no token is passed over. */
  read(text) {
    const { ids } = this.model;
    const apart = text.split(/\s+/).filter(Boolean);
    const x = this.page.tokens.spaced ? apart : [...(ids.has(" ") ? text : apart.join(""))];
    const unknown = x.findIndex((word) => !ids.has(word));
    if (unknown >= 0) throw new BadInput(`Unknown token ${quoted(x[unknown])} at position ${unknown}.`);
    if (!this.page.lengths.includes(x.length))
      throw new BadInput(`Expected ${lengthsText(this.page, "token")}, got ${whole(x.length)}.`);
    return x;
  }

  write(x) {
    return x.join(this.page.tokens.spaced ? " " : "");
  }

  random(model, tokens) {
    const { words, steps } = model.program;
    for (let tries = 1; ; tries++) {
      const ids = range(tokens).map(() => Math.floor(Math.random() * words.length));
      if (tries === 20 || new ProgramRun(steps, ids, this.page.causal).undefinedStep === null)
        return ids.map((id) => words[id]);
    }
  }

  headings(run, isShort = false) {
    return ["start", ...range(run.held - 1).map((j) => (isShort ? visible(run.x[j]) : String(j)))];
  }

  inputRows(run, word = "input") {
    return [{ name: word, texts: ["", ...run.x.map(visible)], kind: "given" }];
  }

  resultRows(run) {
    if (this.page.tokens.numerical) return super.resultRows(run);
    const texts = (places) => places.map(([place], j) => (j ? visible(run.labels[place] ?? "NaN") : ""));
    const output = { name: "output", texts: texts(run.output), kind: "output" };
    return [
      run.truth ? [output, { name: "true value", texts: texts(run.truth), kind: "expected" }] : [output],
    ];
  }

  errorFigure(run) {
    return this.page.tokens.numerical
      ? null
      : ["error", run.error === null ? "unknown" : `${whole(run.error)} wrong`];
  }

  /** The tokens, the variables that the stream holds after a step and, at the end, the result. */
  decodedRows(run, { start, stop }) {
    const ready = range(this.page.variables.length).filter(
      (index) => this.page.variables[index].block <= stop,
    );
    const rows = ready.slice(-MAX_ROWS).flatMap((index) => {
      const { name, block } = this.page.variables[index];
      return variableRows(this.page, run, index, this.first).map((row) => ({
        ...row,
        name,
        kind: block > start ? "changed" : "",
      }));
    });
    return [
      ...this.inputRows(run),
      ...rows,
      ...(stop === this.page.depth ? this.resultRows(run).flat().slice(0, 2) : []),
    ];
  }

  get leftOut() {
    return "";
  }
}

function visible(word) {
  return word.trim() ? word : "␣";
}
