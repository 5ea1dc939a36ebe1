// Numbers as text, with the digits that it takes to tell them apart.

const PLAIN_DIGITS = 5;
const SHORT = 9; // characters of a number that is shown in full

/** The fewest digits that give the number back in `dtype`. */
function exactText(value, dtype) {
  if (dtype !== "float32" || !Number.isFinite(value)) return String(value);
  const tries = range(9).map((digits) => Number(value.toPrecision(digits + 1)));
  return String(tries.find((near) => Math.fround(near) === value) ?? value);
}

/** Significant digits that show two digits of every gap between `values`, but gaps past `most`. */
function digitsFor(values, least, most) {
  const sorted = values.filter(Number.isFinite).sort((a, b) => a - b);
  const needs = sorted.slice(1).map((b, index) => {
    const a = sorted[index];
    const place = (value) => Math.floor(Math.log10(value));
    return a === b ? 0 : place(Math.max(Math.abs(a), Math.abs(b))) - place(b - a) + 2;
  });
  return Math.min(17, Math.max(least, largest(needs.filter((need) => need <= most))));
}

/** A whole number is given in full, since it may be a code. An exponent takes the place of two digits. */
function numberText(value, digits) {
  if (!Number.isFinite(value) || Number.isSafeInteger(value)) return String(value);
  const size = Math.abs(value);
  if (size < 1e-4 || size >= 1e15)
    return value.toExponential(digits > PLAIN_DIGITS ? digits - 1 : 2).replace(/\.?0+e/, "e");
  const wanted = Math.min(17, Math.max(digits, Math.floor(Math.log10(size)) + 3));
  const text = String(Number(value.toPrecision(wanted)));
  return String(value).length <= Math.min(SHORT, text.length + 1) ? String(value) : text;
}

/** It has an exponent below 1e-4, as the bound beside it does. */
function errorText(error) {
  if (!Number.isFinite(error)) return "not finite";
  return error === 0 || (error >= 1e-4 && error < 1e4)
    ? String(Number(error.toPrecision(3)))
    : error.toExponential(2).replace(/(e.)(\d)$/, "$10$2");
}

/** One row of the stream. Gaps that rounding alone could explain get no digits. */
function rowTexts(page, run, values, others = []) {
  const floats = values.map(run.arithmetic.toNumber);
  const digits = digitsFor([...floats, ...others], page.digits, page.dtype === "float32" ? 7 : 14);
  const isLong = (value) => run.arithmetic.wholePart && Math.abs(value) >= 1e15 && Math.abs(value) < 1e60;
  return floats.map((value, j) =>
    isLong(value) ? String(run.arithmetic.wholePart(values[j])) : numberText(value, digits),
  );
}

/** Decimals with the same number of places, so that they line up. */
function aligned(values, digits) {
  const texts = values.map((value) => numberText(value, digits));
  if (!texts.every((text) => /^-?\d+\.\d+$/.test(text))) return texts;
  return values.map((value) => value.toFixed(largest(texts.map((text) => text.split(".")[1].length))));
}

/** An output and its true value, with the digits in which they first differ, unless only float64's last do. */
function pairTexts(page, outputs, truths) {
  const digits = largest(outputs.map((output, j) => digitsFor([output, truths[j]], page.digits, 16)));
  return transposed(outputs.map((output, j) => aligned([output, truths[j]], digits)));
}
