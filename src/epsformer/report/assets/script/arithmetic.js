// The kinds of number that a model runs in. JavaScript's < and > compare each of them.

/** A float, or "p/q" in hexadecimal, as [numerator, denominator]. */
function rational(value) {
  if (typeof value === "string") {
    const [top, bottom] = value
      .replace("-", "")
      .split("/")
      .map((digits) => BigInt(`0x${digits}`));
    return [value.startsWith("-") ? -top : top, bottom];
  }
  let doublings = 0n;
  for (; !Number.isInteger(value); doublings++) value *= 2;
  return [BigInt(value), 1n << doublings];
}

/** top / 2^shift as a float. */
function scaledDown(top, shift) {
  const spare = Math.max(0, 4 * top.toString(16).length - 128);
  const half = Math.trunc((spare - shift) / 2); // a whole power of two might leave the range
  return Number(top >> BigInt(spare)) * 2 ** half * 2 ** (spare - shift - half);
}

function quotient([top, bottom]) {
  const shift = 4 * bottom.toString(16).length + 64;
  return scaledDown((top << BigInt(shift)) / bottom, shift);
}

/** float64, or float32 if each result is rounded by Math.fround. */
function floatingPoint(round) {
  return {
    of: round,
    toNumber: (a) => a,
    add: (a, b) => round(a + b),
    sub: (a, b) => round(a - b),
    mul: (a, b) => round(a * b),
    div: (a, b) => round(a / b),
    exp: (a) => round(Math.exp(a)),
  };
}

/** Whole multiples of 2^-(bits + 1100), so that even the smallest float64 keeps `bits` bits. */
function fixedPoint(bits) {
  const places = BigInt(bits + 1100);
  const one = 1n << places;
  const halvings = 40n;
  const mul = (a, b) => (a * b + (one >> 1n)) >> places;
  return {
    of(value) {
      const [top, bottom] = rational(value);
      return (top << places) / bottom;
    },
    toNumber: (a) => scaledDown(a, Number(places)),
    wholePart: (a) => (a + (one >> 1n)) >> places,
    add: (a, b) => a + b,
    sub: (a, b) => a - b,
    mul,
    div: (a, b) => (a << places) / b,
    /** For a <= 0: Taylor's series at a / 2^40, squared 40 times. */
    exp(a) {
      if (a < -places * one) return 0n;
      let sum = one;
      for (let k = 1n, term = one; term; k++) {
        term = mul(term, a >> halvings) / k;
        sum += term;
      }
      for (let k = 0n; k < halvings; k++) sum = mul(sum, sum);
      return sum;
    },
  };
}

function arithmeticOf({ dtype, bits }) {
  return bits > 53 ? fixedPoint(bits) : floatingPoint(dtype === "float32" ? Math.fround : Number);
}
