// Runs LightGBM models exported by colorpoly. Raw scores equal LightGBM's bit for bit.

// Four numbers a node: feature, threshold, left, right; or -1, value, 0, 0. NaN counts as zero.
function plainScore(trees, x) {
  let sum = 0;
  for (let t = 0; t < trees.length; t++) {
    const nodes = trees[t];
    let at = 0;
    for (let feature = nodes[0] | 0; feature >= 0; feature = nodes[at] | 0) {
      const value = x[feature];
      at = nodes[(value === value ? value : 0) <= nodes[at + 1] ? at + 2 : at + 3] << 2;
    }
    sum += nodes[at + 1];
  }
  return sum;
}

// The extended layout adds a fifth number to each node: its kind.
const NAN_LEFT = 1, NAN_RIGHT = 2, ZERO_LEFT = 3, ZERO_RIGHT = 4, CATEGORY = 5, LINEAR = 6;

// LightGBM reads any input this close to zero as zero. Plain thresholds already allow for that.
const zeroed = (value) => (Math.abs(value) <= 1.0000000180025095e-35 ? 0 : value);

function goesLeft(tree, kind, threshold, value) {
  if (kind === CATEGORY) return tree.sets[threshold].includes(Math.trunc(value));
  if (Number.isNaN(value)) {
    if (kind === NAN_LEFT || kind === NAN_RIGHT) return kind === NAN_LEFT;
    value = 0;
  }
  if (value === 0 && (kind === ZERO_LEFT || kind === ZERO_RIGHT)) return kind === ZERO_LEFT;
  return value <= Number(threshold); // JSON has "Infinity" only as text
}

function treeScore(tree, x) {
  const nodes = tree.nodes;
  let at = 0;
  while (nodes[at] >= 0) {
    at = 5 * nodes[goesLeft(tree, nodes[at + 4], nodes[at + 1], zeroed(x[nodes[at]])) ? at + 2 : at + 3];
  }
  if (nodes[at + 4] !== LINEAR) return nodes[at + 1];
  const terms = tree.linear[nodes[at + 2]];
  let sum = terms[0];
  for (let i = 1; i < terms.length; i += 2) {
    if (Number.isNaN(x[terms[i]])) return nodes[at + 1];
    sum += terms[i + 1] * zeroed(x[terms[i]]);
  }
  return sum;
}

function inColumnOrder(model, row) {
  if (!model.feature_names) throw new TypeError("this model has no feature names; pass a list");
  if (model.lists_only) throw new TypeError("this model's categories have no names; pass a list with their codes");
  // LightGBM writes the spaces in a name as underscores.
  const byName = new Map(Object.keys(row).map((name) => [name.replaceAll(" ", "_"), row[name]]));
  return model.feature_names.map((name) => byName.get(name));
}

function toNumber(model, column, value, keyed) {
  if (value === null) return NaN;
  const names = model.category_names?.[column];
  const isName = ["string", "number", "bigint", "boolean"].includes(typeof value);
  // A number is a category's code, except in an object whose categories are themselves numbers.
  if (names && isName && (typeof value !== "number" || (keyed && typeof names[0] === "number"))) {
    const code = names.findIndex((name) => String(name) === String(value));
    return code < 0 ? NaN : code;
  }
  if (keyed && typeof value === "number" && names?.includes(String(value)) && names[value] !== String(value)) {
    throw new TypeError(`feature ${model.feature_names[column]} has categories such as "${value}"; pass text`);
  }
  if (typeof value === "number" || typeof value === "boolean") return Number(value);
  const wanted = names ? "a category's name" : "a number";
  throw new TypeError(`feature ${model.feature_names?.[column] ?? column} must be ${wanted} or null`);
}

function readRow(model, features) {
  const keyed = !Array.isArray(features) && !ArrayBuffer.isView(features);
  const row = keyed ? inColumnOrder(model, features) : features;
  if (row.length !== model.n_features) {
    throw new RangeError(`expected ${model.n_features} features, got ${row.length}`);
  }
  let numbers = 0;
  while (numbers < row.length && typeof row[numbers] === "number") numbers++;
  if (numbers === row.length && !keyed) return row;
  return Array.from(row, (value, column) => toNumber(model, column, value, keyed));
}

function score(model, features) {
  const x = readRow(model, features);
  if (model.layout !== "extended") return plainScore(model.trees, x);
  const sums = new Array(model.n_classes).fill(0);
  model.forest.forEach((tree, t) => (sums[t % sums.length] += treeScore(tree, x)));
  return sums.length > 1 ? sums : sums[0];
}

const sigmoid = (x) => 1 / (1 + Math.exp(-x));

const LINKS = {
  identity: (raw) => raw,
  signed_square: (raw) => Math.sign(raw) * raw * raw,
  exp: (raw) => Math.exp(raw),
  sigmoid: (raw, model) => sigmoid(model.sigmoid * raw),
  softplus: (raw) => Math.log1p(Math.exp(raw)),
};

function softmax(raws) {
  const top = Math.max(...raws);
  const weights = raws.map((raw) => Math.exp(raw - top));
  const total = weights.reduce((sum, weight) => sum + weight);
  return weights.map((weight) => weight / total);
}

function predict(model, features) {
  const raw = score(model, features);
  if (model.layout !== "extended") return model.objective === "binary" ? sigmoid(raw) : raw;
  const iterations = model.average ? model.forest.length / model.n_classes : 1;
  const raws = [raw].flat().map((sum) => sum / iterations);
  const outputs = model.link === "softmax" ? softmax(raws) : raws.map((r) => LINKS[model.link](r, model));
  return outputs.length > 1 ? outputs : outputs[0];
}

function classify(model, features) {
  if (!model.classes) throw new TypeError("this model has no labels; export a classifier, or pass --classes");
  const chances = [predict(model, features)].flat();
  if (chances.length === 1) return model.classes[chances[0] > 0.5 ? 1 : 0];
  return model.classes[chances.indexOf(Math.max(...chances))];
}

async function load(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`could not load ${url}: HTTP ${response.status}`);
  return response.json();
}

export { load, score, predict, classify, sigmoid };
