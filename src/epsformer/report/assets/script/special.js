// The graph's functions of one operand, in float64.

/** erf by its series of positive terms: 2/√π · exp(-x²) · Σ 2^k x^(2k+1) / (2k + 1)!!. */
function erfSeries(x) {
  let sum = x;
  for (let k = 1, term = x; Math.abs(term) > 1e-18 * Math.abs(sum); k++) {
    term *= (2 * x * x) / (2 * k + 1);
    sum += term;
  }
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * sum;
}

/** For x >= 1, Laplace's continued fraction. */
function erfc(x) {
  if (Math.abs(x) < 1) return 1 - erfSeries(x);
  if (x < 0) return 2 - erfc(-x);
  let tail = x;
  for (let k = 400; k > 0; k--) tail = x + k / 2 / tail;
  return Math.exp(-x * x) / Math.sqrt(Math.PI) / tail;
}

/** sin(πx), exactly 0 at whole numbers. */
function sinPi(x) {
  const nearest = Math.round(x);
  return (nearest % 2 ? -1 : 1) * Math.sin(Math.PI * (x - nearest));
}

const STIRLING = [1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156];
const STIRLING_FROM = 12;
const stirlingTail = (x) => STIRLING.reduceRight((sum, c) => c + sum / (x * x), 0) / x;

function gamma(x) {
  if (x < 0) return Number.isInteger(x) ? NaN : Math.PI / (sinPi(x) * gamma(1 - x));
  if (x < STIRLING_FROM) return gamma(x + 1) / x;
  if (x > 172) return Infinity;
  const root = x ** (x / 2 - 0.25);
  return Math.sqrt(2 * Math.PI) * root * Math.exp(-x) * root * Math.exp(stirlingTail(x));
}

function gammaln(x) {
  if (x < 0) return Math.log(Math.PI / Math.abs(sinPi(x))) - gammaln(1 - x);
  if (x < STIRLING_FROM) return Math.log(gamma(x));
  return (x - 0.5) * Math.log(x) - x + Math.log(2 * Math.PI) / 2 + stirlingTail(x);
}

/** A piecewise Chebyshev curve. Each of `rows` is a knot, the value there, and c_2, c_3, ... */
function chebyshev(rows, t) {
  const within = Math.max(rows[0][0], Math.min(rows.at(-1)[0], t));
  const piece = Math.max(
    0,
    rows.slice(0, -1).findLastIndex(([knot]) => knot <= within),
  );
  const [[start, left, ...higher], [stop, right]] = rows.slice(piece, piece + 2);
  const s = (within - start - (stop - within)) / (stop - start);
  const terms = [1, s];
  for (const k of higher.keys()) terms.push(2 * s * terms[k + 1] - terms[k]);
  return (
    (left * (1 - s) + right * (1 + s)) / 2 + total(higher.map((c, k) => c * (terms[k + 2] - terms[k % 2])))
  );
}

const SAME_NAME = "abs sign floor ceil sqrt cbrt exp expm1 log log2 log10 log1p sin cos tan sinh cosh tanh";
const FUNCTIONS = {
  ...Object.fromEntries(SAME_NAME.split(" ").map((name) => [name, Math[name]])),
  ...Object.fromEntries(
    "sin cos tan sinh cosh tanh".split(" ").map((name) => [`arc${name}`, Math[`a${name}`]]),
  ),
  neg: (x) => -x,
  erf: (x) => (Math.abs(x) < 1 ? erfSeries(x) : Math.sign(x) * (1 - erfc(Math.abs(x)))),
  erfc,
  gamma,
  gammaln,
  sinc: (x) => (x === 0 ? 1 : sinPi(x) / (Math.PI * x)),
  sech: (x) => 1 / Math.cosh(x),
  entr: (x) => (x === 0 ? 0 : -x * Math.log(x)),
  sigmoid: (x) => (x < 0 ? Math.exp(x) : 1) / (1 + Math.exp(-Math.abs(x))),
  gelu: (x) => 0.5 * x * erfc(-x / Math.SQRT2),
  softplus: (x) => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x))),
};
