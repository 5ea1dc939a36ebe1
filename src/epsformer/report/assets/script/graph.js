// The value of a stored expression graph, in float64. An array is {shape, data}, in C order.

const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);
const stridesOf = (shape) => shape.map((_, axis) => sizeOf(shape.slice(axis + 1)));
const compared = (holds) => (a, b) => (Number.isNaN(a) || Number.isNaN(b) ? NaN : Number(holds(a, b)));
const topOf = (values) => values.reduce((a, b) => Math.max(a, b));

/** The entries of an array of `shape` that steps through `data` by `strides`. */
function strided(data, shape, strides) {
  const result = new Float64Array(sizeOf(shape));
  const index = shape.map(() => 0);
  for (let entry = 0, place = 0; entry < result.length; entry++) {
    result[entry] = data[place];
    for (let axis = shape.length - 1; axis >= 0; axis--) {
      place += strides[axis];
      if (++index[axis] < shape[axis]) break;
      place -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
  return result;
}

function broadcast(array, shape) {
  const own = [...shape.slice(array.shape.length).map(() => 1), ...array.shape];
  return strided(
    array.data,
    shape,
    stridesOf(own).map((stride, axis) => (own[axis] > 1 ? stride : 0)),
  );
}

/** Each line of the result along the node's axis, from the operands' lines at the same place. */
function byLine({ shape, axis }, operands, make) {
  const inner = sizeOf(shape.slice(axis + 1));
  const result = new Float64Array(sizeOf(shape));
  for (let outer = 0; outer < sizeOf(shape.slice(0, axis)); outer++) {
    for (let offset = 0; offset < inner; offset++) {
      const place = (length, k) => (outer * length + k) * inner + offset;
      const lines = operands.map((a) => range(a.shape[axis]).map((k) => a.data[place(a.shape[axis], k)]));
      make(lines).forEach((value, k) => (result[place(shape[axis], k)] = value));
    }
  }
  return result;
}

const ELEMENTWISE = {
  ...FUNCTIONS,
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => a / b,
  pow: (a, b) => (a === 1 ? 1 : a ** b),
  minimum: Math.min,
  maximum: Math.max,
  less: compared((a, b) => a < b),
  less_equal: compared((a, b) => a <= b),
  where: (test, a, b) => (test === 1 ? a : test === 0 ? b : NaN),
  broadcast: (a) => a,
};

function shiftedPowers(line) {
  const top = topOf(line);
  const powers = line.map((value) => Math.exp(value - top));
  return { top, powers, sum: total(powers) };
}

const ALONG_AXIS = {
  sum: ([line]) => [total(line)],
  mean: ([line]) => [total(line) / line.length],
  prod: ([line]) => [line.reduce((a, b) => a * b)],
  min: ([line]) => [line.reduce((a, b) => Math.min(a, b))],
  max: ([line]) => [topOf(line)],
  sort: ([line]) => Float64Array.from(line).sort(),
  concat: (lines) => lines.flat(),
  take: ([line], { indices }) => indices.map((index) => line[index]),
  cumsum([line]) {
    let sum = 0;
    return line.map((value) => (sum += value));
  },
  logsumexp([line]) {
    const { top, sum } = shiftedPowers(line);
    return [top + Math.log(sum)];
  },
  softmax([line]) {
    const { powers, sum } = shiftedPowers(line);
    return powers.map((power) => power / sum);
  },
};

function matmul({ shape }, [a, b]) {
  const [stack, [p, r], q] = [shape.slice(0, -2), shape.slice(-2), a.shape.at(-1)];
  const [left, right] = [broadcast(a, [...stack, p, q]), broadcast(b, [...stack, q, r])];
  return new Float64Array(sizeOf(shape)).map((_, entry) => {
    const [line, start] = [Math.floor(entry / r) * q, Math.floor(entry / r / p) * q * r + (entry % r)];
    let sum = 0;
    for (let k = 0; k < q; k++) sum += left[line + k] * right[start + k * r];
    return sum;
  });
}

const WHOLE_ARRAY = {
  matmul,
  chebyshev(
    node,
    [
      t,
      {
        shape: [count, width],
        data,
      },
    ],
  ) {
    const rows = range(count).map((row) => data.subarray(row * width, (row + 1) * width));
    return t.data.map((value) => chebyshev(rows, value));
  },
  const: ({ value }) => Float64Array.from(value),
  reshape: (node, [a]) => a.data,
  transpose: ({ shape, indices }, [a]) =>
    strided(
      a.data,
      shape,
      indices.map((axis) => stridesOf(a.shape)[axis]),
    ),
};

function computeNode(node, operands) {
  const { op, shape } = node;
  if (op in WHOLE_ARRAY) return WHOLE_ARRAY[op](node, operands);
  if (op in ALONG_AXIS) return byLine(node, operands, (lines) => ALONG_AXIS[op](lines, node));
  const sides = operands.map((operand) => broadcast(operand, shape));
  return sides[0].map((_, entry) => ELEMENTWISE[op](...sides.map((side) => side[entry])));
}

/** The entries of the result on x (tokens, features): NaN or infinite where it is undefined. */
function evaluateGraph(nodes, x) {
  const values = [{ shape: nodes[0].shape, data: Float64Array.from(x.flat()) }];
  for (const node of nodes.slice(1)) {
    values.push({
      shape: node.shape,
      data: computeNode(
        node,
        (node.args ?? []).map((arg) => values[arg]),
      ),
    });
  }
  return Array.from(values.at(-1).data);
}
