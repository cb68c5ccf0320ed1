// Fits targets into few rows. A cell starts with every value allowed, and each target narrows one row's cells.
// This is a loop over millions of small steps, which V8 runs several times faster than NumPy can be made to.
//
// A set of values is {low, high, bits, only}: the ordinary numbers from low to high, and a bit for NaN and for
// each value at zero, which do not follow that order. In a column of categories, `only` lists the numbers.
import { serve } from "../io/channel.js";

const hasNumbers = (set) => (set.only ? set.only.size > 0 : set.low <= set.high);
const allowed = (low, high, bits, only) => ({ low, high, bits, only });

/** One column of all the rows. A cell of categories is either untouched or down to one number at most. */
class Column {
  constructor(whole) {
    this.whole = this.open = whole; // `open` is what the path being followed leaves of it
    [this.low, this.high, this.bits] = [new Float64Array(), new Float64Array(), new Uint8Array()];
  }

  makeRoom(size) {
    for (const name of ["low", "high", "bits"]) {
      const larger = new this[name].constructor(size).fill(this.whole[name]);
      larger.set(this[name]);
      this[name] = larger;
    }
  }

  fits(row, set) {
    const low = this.low[row], high = this.high[row];
    const number = set.only
      ? (low === high ? set.only.has(low) : low < high && set.only.size > 0)
      : Math.max(low, set.low) <= Math.min(high, set.high);
    return number || (this.bits[row] & set.bits) !== 0;
  }

  rowsThatFit(rows, set) {
    if (set.only || set.low > set.high) return rows.filter((row) => this.fits(row, set));
    // Most of the time goes here. It has no branches, since which way they would go is a toss-up.
    const { low, high, bits } = this, least = set.low, most = set.high, wanted = set.bits;
    const fitting = rows.slice();
    let count = 0;
    for (let at = 0; at < rows.length; at++) {
      const row = rows[at], from = low[row], to = high[row];
      fitting[count] = row;
      count += (from <= most) & (least <= to) & (from <= to) | ((bits[row] & wanted) !== 0);
    }
    fitting.length = count;
    return fitting;
  }

  /** The first of the rows that holds just this value already, since it gives up less; else the first that can. */
  bestRow(rows, value, bit) {
    const { low, high, bits } = this;
    if (bit) return rows.find((row) => bits[row] === bit) ?? rows.find((row) => bits[row] & bit);
    return rows.find((row) => low[row] === value && high[row] === value) ??
      rows.find((row) => low[row] <= value && value <= high[row]);
  }

  narrow(row, set) {
    let low = set.low, high = set.high;
    if (set.only) {
      const kept = this.low[row] < this.high[row] ? set.only.values().next().value : this.low[row];
      [low, high] = set.only.has(kept) ? [kept, kept] : [Infinity, -Infinity];
    }
    if (low > this.low[row]) this.low[row] = low;
    if (high < this.high[row]) this.high[row] = high;
    this.bits[row] &= set.bits;
  }

  value(row, specials) {
    const low = this.low[row], high = this.high[row], bits = this.bits[row];
    if (low > high) return specials[31 - Math.clz32(bits & -bits)];
    const plain = row % 2 ? 1.7 : -1.7;
    return Math.min(Math.max(plain, low), high);
  }
}

class Packer {
  constructor(forest, targets, columns) {
    Object.assign(this, { forest, targets, columns, everyRow: [], room: 0, onPath: [] });
    this.rowOfTarget = new Float64Array(targets.column.length).fill(-1);
    this.reachable = new Uint8Array(forest.feature.length);
  }

  /** Children before their parent: they are harder to reach, and a row that reached them serves it too. */
  packTree(root) {
    const { feature, left, right, linear } = this.forest;
    const stack = [{ node: root, rows: this.everyRow.slice(), side: 0 }];
    while (stack.length) {
      const place = stack.at(-1), { node, rows } = place, column = this.columns[feature[node]];
      if (place.side > 0) {
        // Rows that were added below came through here.
        for (let row = place.count; row < this.everyRow.length; row++) rows.push(row);
        if (column.open !== place.before && place.before === column.whole) this.onPath.pop();
        column.open = place.before;
      }
      if (!column || place.side === 2) {
        this.meetTargets(stack.pop());
        continue;
      }
      const goesLeft = place.side++ === 0, open = this.divide(node, column.open, goesLeft);
      [place.before, place.count] = [column.open, this.everyRow.length];
      if (!hasNumbers(open) && !open.bits) continue;
      if (column.open === column.whole) this.onPath.push(column);
      column.open = open;
      const child = goesLeft ? left[node] : right[node];
      // A plain leaf takes the first row that fits.
      const first = feature[child] < 0 && !linear[child]
        ? rows.find((row) => column.fits(row, open))
        : undefined;
      stack.push({
        node: child,
        rows: first === undefined ? column.rowsThatFit(rows, open) : [first],
        side: 0,
      });
    }
  }

  divide(split, set, goesLeft) {
    const { left_high, right_low, left_bits, sets } = this.forest;
    const bits = set.bits & (goesLeft ? left_bits[split] : ~left_bits[split]);
    if (set.only) {
      const members = sets[split] && new Set(sets[split]);
      const isLeft = (value) => (members ? members.has(Math.trunc(value)) : value <= left_high[split]);
      return allowed(
        set.low,
        set.high,
        bits,
        new Set([...set.only].filter((value) => isLeft(value) === goesLeft)),
      );
    }
    if (goesLeft) return allowed(set.low, Math.min(set.high, left_high[split]), bits);
    // Nothing is above an infinite threshold.
    if (left_high[split] === Infinity) return allowed(Infinity, -Infinity, bits);
    return allowed(Math.max(set.low, right_low[split]), set.high, bits);
  }

  meetTargets({ node, rows }) {
    this.reachable[node] = 1;
    for (let target = this.targets.first[node]; target < this.targets.first[node + 1]; target++) {
      const column = this.columns[this.targets.column[target]];
      const row = column ? this.rowWithValue(target, column, rows) : this.rowForLeaf(node, rows);
      if (row === undefined) continue;
      this.rowOfTarget[target] = row;
      for (const step of this.onPath) step.narrow(row, step.open);
    }
  }

  rowWithValue(target, column, rows) {
    const { open } = column, value = this.targets.value[target], bit = this.targets.bit[target];
    const isOpen = bit
      ? open.bits & bit
      : open.only
      ? open.only.has(value)
      : open.low <= value && value <= open.high;
    if (!isOpen) return undefined;
    const row = column.bestRow(rows, value, bit) ?? this.addRow(rows);
    column.narrow(row, bit ? allowed(Infinity, -Infinity, bit) : allowed(value, value, 0));
    return row;
  }

  /** A linear leaf needs numbers for its inputs, since NaN would hide its terms. */
  rowForLeaf(leaf, rows) {
    if (!this.forest.linear[leaf]) return rows[0] ?? this.addRow(rows);
    const inputs = this.forest.linear[leaf].map((at) => this.columns[at]).filter(({ open }) =>
      hasNumbers(open)
    );
    const numbers = inputs.map(({ open }) => allowed(open.low, open.high, 0, open.only));
    const row = rows.find((row) => inputs.every((column, at) => column.fits(row, numbers[at]))) ??
      this.addRow(rows);
    inputs.forEach((column, at) => column.narrow(row, numbers[at]));
    return row;
  }

  addRow(rows) {
    if (this.everyRow.length === this.room) {
      this.room = 2 * this.room + 64;
      for (const column of this.columns) column.makeRoom(this.room);
    }
    rows.push(this.everyRow.length);
    return this.everyRow.push(this.everyRow.length) - 1;
  }
}

function pack(request, ...blobs) {
  const types = { float64: Float64Array, int32: Int32Array };
  const arrays = Object.fromEntries(
    request.arrays.map(([name, type], at) => [name, new types[type](blobs[at].buffer)]),
  );
  const columns = Array.from(arrays.column_bits, (bits, column) => {
    const only = request.categories[column] && new Set(request.categories[column]);
    return new Column(allowed(arrays.low[column], arrays.high[column], bits, only));
  });
  const packer = new Packer({ ...arrays, ...request }, arrays, columns);
  for (const root of arrays.roots) packer.packTree(root);
  const rows = new Float64Array(packer.everyRow.length * columns.length);
  columns.forEach((column, at) => {
    for (let row = 0; row < packer.everyRow.length; row++) {
      rows[row * columns.length + at] = column.value(row, arrays.specials);
    }
  });
  return [{}, rows, packer.rowOfTarget, packer.reachable];
}

await serve({ pack });
