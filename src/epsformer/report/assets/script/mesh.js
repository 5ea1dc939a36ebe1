// A grid model's mesh, and which part of the excluded set an input lies in.

class Mesh {
  constructor({ mesh, lo, hi }, positions) {
    Object.assign(this, mesh, { box: { lo, hi }, positions, cut: mesh.cut && new Set(mesh.cut) });
  }

  /** The cell of one entry, and whether it is off that cell's core. Strips are thin, so this is exact. */
  locate(value, token, feature) {
    const [[x, xd], [lo, lod], [hi, hid]] = [
      value,
      entryOf(this.lo, token, feature),
      entryOf(this.hi, token, feature),
    ].map(rational);
    const top = (x * lod - lo * xd) * hid * BigInt(this.size);
    const bottom = (hi * lod - lo * hid) * xd;
    const rest = ((top % bottom) + bottom) % bottom;
    const [[below, belowd], [above, aboved]] = this.strips.map(rational);
    const isStrip = rest * belowd < below * bottom || (bottom - rest) * aboved < above * bottom;
    return { digit: Number((top - rest) / bottom), isStrip };
  }

  digits(x) {
    return x.map((values, token) => values.map((value, feature) => this.locate(value, token, feature).digit));
  }

  /** The value at `place` cells from the mesh's corner. */
  at(place, token, feature) {
    const [lo, hi] = [this.lo, this.hi].map((end) => quotient(rational(entryOf(end, token, feature))));
    return lo + (hi - lo) * (place / this.size);
  }

  /** The ends of a cell's part of the box. */
  ends(digit, token, feature) {
    const [lo, hi] = [this.box.lo, this.box.hi].map((end) => entryOf(end, token, feature));
    return [digit, digit + 1].map((place) => Math.min(hi, Math.max(lo, this.at(place, token, feature))));
  }

  centre(digits) {
    return digits.map((row, token) =>
      row.map((digit, feature) => total(this.ends(digit, token, feature)) / 2),
    );
  }

  /** A token's cell as one number. */
  code(digits) {
    return digits.reduceRight((sum, digit) => sum * this.size + digit, 0);
  }

  /** Why a whole cell is excluded: {kind: "tie", tokens}, {kind: "edge"}, or null. */
  excludedCell(digits) {
    const codes = digits.map((row) => this.code(row));
    const second = this.ties ? -1 : codes.findIndex((code, j) => codes.indexOf(code) < j);
    if (second >= 0) return { kind: "tie", tokens: [codes.indexOf(codes[second]), second] };
    return this.cut?.has(String(this.positions ? codes : codes.sort((a, b) => a - b)))
      ? { kind: "edge" }
      : null;
  }

  /** The same for an input in the box, which may also be {kind: "strip", token}. */
  excluded(x) {
    const token = x.findIndex((values, j) =>
      values.some((value, feature) => this.locate(value, j, feature).isStrip),
    );
    return token >= 0 ? { kind: "strip", token } : this.excludedCell(this.digits(x));
  }
}
