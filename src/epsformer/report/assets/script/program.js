// The value of a stored token program. A step gives places in its set of values, or else numbers.

const UNDEFINED = -1;
const isReal = ({ op }) => op === "average" || op === "linear";

/** The first place in ascending `values` that is not below `value`. */
function placeAmong(values, value) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

class ProgramRun {
  results = [];
  undefinedStep = null;

  constructor(steps, ids, causal) {
    Object.assign(this, { steps, ids, causal });
    for (const step of steps) {
      const result = this[step.op](step);
      if (result.flat().some((value) => (isReal(step) ? Number.isNaN(value) : value === UNDEFINED))) {
        this.undefinedStep = step.name;
        break;
      }
      this.results.push(result);
    }
  }

  places(index) {
    const step = this.steps[index];
    return isReal(step)
      ? this.results[index].map((value) => placeAmong(step.numbers, value))
      : this.results[index];
  }

  numbers(index) {
    const step = this.steps[index];
    return isReal(step)
      ? this.results[index]
      : this.results[index].map((place) => Number(step.numbers[place]));
  }

  seen(j) {
    return range(this.causal ? j + 1 : this.ids.length);
  }

  /** For each token, what `use` makes of the tokens that all the selectors select. */
  selected({ selectors }, use) {
    return this.ids.map((_, j) =>
      use(this.seen(j).filter((i) => selectors.every((index) => this.results[index][j][i] === 1))),
    );
  }

  copy(step, pick) {
    const places = this.places(step.args[0]);
    return this.selected(step, (chosen) =>
      chosen.length ? pick(chosen.map((i) => places[i])) : step.otherwise,
    );
  }

  // The operations, under their names in a file.

  tokens() {
    return this.ids;
  }

  indices() {
    return range(this.ids.length);
  }

  table({ args, width, entries }) {
    const [a, b] = args.map((arg) => this.places(arg));
    return a.map((place, j) => entries[b ? place * width + b[j] : place]);
  }

  linear({ args, factors, constant }) {
    const operands = args.map((arg) => this.numbers(arg));
    return this.ids.map((_, j) => total(factors.map((factor, k) => factor * operands[k][j])) + constant);
  }

  selector({ args, width, runs, entries }) {
    const [keys, queries] = args.map((arg) => this.places(arg));
    let end = 0;
    const ends = runs.map((length) => (end += length));
    return queries.map((query, j) =>
      this.seen(j).map((i) => entries[placeAmong(ends, query * width + keys[i] + 1)]),
    );
  }

  count(step) {
    return this.selected(step, (chosen) => chosen.length - step.least);
  }

  average(step) {
    const values = this.numbers(step.args[0]);
    return this.selected(step, (chosen) =>
      chosen.length ? total(chosen.map((i) => values[i])) / chosen.length : Number(step.otherwise),
    );
  }

  aggregate(step) {
    return this.copy(step, (places) =>
      places.every((place) => place === places[0]) ? places[0] : UNDEFINED,
    );
  }

  first(step) {
    return this.copy(step, (places) => places[0]);
  }

  last(step) {
    return this.copy(step, (places) => places.at(-1));
  }
}
