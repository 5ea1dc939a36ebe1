// The forward pass, on sparse weights.
//
// The stream is a list of rows, each with one number for each token. A last row of ones carries the
// biases. Rows are replaced and never altered, so every state of a run can be kept.

/** A stack of matrices, given by its entries that are not 0 and the gaps between them in C order. */
class Matrices {
  constructor({ shape: [count, height, width], gaps, values }, arithmetic) {
    this.arithmetic = arithmetic;
    this.values = values.map((value) => arithmetic.of(value));
    this.rows = new Int32Array(gaps.length);
    this.columns = new Int32Array(gaps.length);
    this.starts = new Int32Array(count + 1);
    let place = 0;
    gaps.forEach((gap, entry) => {
      place += gap;
      this.columns[entry] = place % width;
      this.rows[entry] = Math.floor(place / width) % height;
      this.starts[Math.floor(place / width / height) + 1]++;
    });
    for (let index = 0; index < count; index++) this.starts[index + 1] += this.starts[index];
  }

  /** Matrix `index` times the rows `input`. In both, a row that is left out is all zeros. */
  times(index, input) {
    const { add, mul } = this.arithmetic;
    const result = [];
    for (let entry = this.starts[index]; entry < this.starts[index + 1]; entry++) {
      const source = input[this.columns[entry]];
      if (!source) continue;
      const weight = this.values[entry];
      const sum = result[this.rows[entry]];
      if (!sum) result[this.rows[entry]] = source.map((value) => mul(weight, value));
      else for (let j = 0; j < sum.length; j++) sum[j] = add(sum[j], mul(weight, source[j]));
    }
    return result;
  }
}

class Network {
  constructor(weights, arithmetic) {
    const { tensors, attnBlock, ...sizes } = weights;
    Object.assign(this, sizes, { arithmetic, zero: arithmetic.of(0), one: arithmetic.of(1) });
    for (const [name, packed] of Object.entries(tensors)) this[name] = new Matrices(packed, arithmetic);
    this.layers = new Map(attnBlock.map((block, layer) => [block, layer]));
  }

  /** x (tokens, features), padded with zeros, plus the positions. */
  embed(x) {
    const { of, add } = this.arithmetic;
    const rows = range(this.width).map((row) => x.map((token) => (token[row] ? of(token[row]) : this.zero)));
    x.forEach((_, j) => {
      this.pos.times(j, [[this.one]]).forEach(([value], row) => (rows[row][j] = add(rows[row][j], value)));
    });
    return [...rows, x.map(() => this.one)];
  }

  /** The heads of `block` that have values. `shares(j)` are token j's weights on all that it sees. */
  headsOf(block, rows) {
    const { add, sub, mul, div, exp } = this.arithmetic;
    const [queries, keys, values] = [this.w_q, this.w_k, this.w_v].map((w) =>
      w.times(this.layers.get(block), rows),
    );
    return range(this.heads).flatMap((head) => {
      const channels = range(this.headSize).map((channel) => head * this.headSize + channel);
      const scoring = channels.filter((channel) => queries[channel] && keys[channel]);
      const shares = (j) => {
        const scores = Array(this.causal ? j + 1 : rows[0].length).fill(this.zero);
        for (const channel of scoring) {
          const [query, key] = [queries[channel][j], keys[channel]];
          for (let i = 0; i < scores.length; i++) scores[i] = add(scores[i], mul(query, key[i]));
        }
        const top = scores.reduce((a, b) => (a > b ? a : b));
        const powers = scores.map((score) => exp(sub(score, top)));
        const total = powers.reduce((a, b) => add(a, b));
        return powers.map((power) => div(power, total));
      };
      const carried = channels
        .filter((channel) => values[channel])
        .map((channel) => [channel, values[channel]]);
      return carried.length ? [{ head, uniform: !scoring.length, shares, carried }] : [];
    });
  }

  /** What the attention of `block` adds to the rows. */
  attend(block, rows) {
    const { add, mul } = this.arithmetic;
    const mixed = [];
    for (const { uniform, shares, carried } of this.headsOf(block, rows)) {
      rows[0].forEach((_, j) => {
        const weights = j && uniform && !this.causal ? null : shares(j); // else as for token 0
        for (const [channel, value] of carried) {
          mixed[channel] ??= [];
          mixed[channel][j] =
            weights?.reduce((sum, w, i) => add(sum, mul(w, value[i])), this.zero) ?? mixed[channel][0];
        }
      });
    }
    return this.w_o.times(this.layers.get(block), mixed);
  }

  /** What the units of `block` add to the rows. */
  feedForward(block, rows) {
    const isOn = (value) => !(value <= this.zero); // a NaN passes
    const hidden = this.w_1
      .times(block, rows)
      .map((unit) => unit.some(isOn) && unit.map((v) => (isOn(v) ? v : this.zero)));
    hidden[this.units] = rows[this.width];
    return this.w_2.times(block, hidden);
  }

  /** rows + update: the same list if nothing changes. */
  added(rows, update) {
    let result = rows;
    update.forEach((change, row) => {
      const sum = rows[row].map((value, j) => this.arithmetic.add(value, change[j]));
      if (sum.every((value, j) => value === rows[row][j])) return;
      if (result === rows) result = rows.slice();
      result[row] = sum;
    });
    return result;
  }

  /** Each new state {after, rows} from the embedded `rows` on, and what each block's heads do to it. */
  run(rows) {
    const history = [{ after: 0, rows }];
    const [effects, midways] = [new Map(), new Map()];
    for (let block = 0; block < this.depth; block++) {
      if (this.layers.has(block)) {
        const update = this.attend(block, rows);
        effects.set(block, largest(update.flat().map((value) => Math.abs(this.arithmetic.toNumber(value)))));
        rows = this.added(rows, update);
        midways.set(block, rows);
      }
      rows = this.added(rows, this.feedForward(block, rows));
      if (rows !== history.at(-1).rows) history.push({ after: block + 1, rows });
    }
    return { history, effects, midways };
  }
}
