// Calls the walker as a page does: it refills one row, goes back and forth among models, and keeps its answers.
import { models, ROUTES, walker } from "./loading.js";
import { problemOf } from "./surroundings.js";

const TURNS = 24;
// Lists of plain numbers have a buffer of their own, since one text or null makes a list slow for good.
const numbers = [];

function refilled(list, values) {
  list.length = Math.min(list.length, values.length);
  for (let column = 0; column < values.length; column++) list[column] = values[column];
  return list;
}

/** A function that writes a row into the request's one buffer, in the form that was asked for. */
function rowWriter({ row: kind, keys, null_for_nan, cells, undefined_column, has_hole }, width) {
  if (kind !== "Array" && kind !== "Object") {
    const typed = new globalThis[kind](width);
    return (values) => (typed.set(values), typed);
  }
  const isPlain = kind === "Array" && !null_for_nan && undefined_column === null &&
    !Object.keys(cells).length;
  if (isPlain) return (values) => refilled(numbers, values);
  // Keys go in backwards, so that a walker cannot lean on their order.
  const row = kind === "Array" ? [] : Object.fromEntries(keys.toReversed().map((key) => [key, null]));
  return (values, index) => {
    for (let column = 0; column < width; column++) {
      const value = column in cells ? cells[column][index] : values[column];
      const missing = null_for_nan && Number.isNaN(value);
      row[kind === "Array" ? column : keys[column]] = column === undefined_column
        ? undefined
        : missing
        ? null
        : value;
    }
    if (undefined_column !== null && has_hole) delete row[undefined_column];
    return row;
  };
}

/** Someone else asks about the same row first: another model, or this one's other function. */
function takeTurn(turn, entry, method, values) {
  const others = [...models.values()].filter((other) => other !== entry && other.model);
  const calls = [...others.map((other) => [method, other]), [
    method === "score" ? "predict" : "score",
    entry,
  ]];
  const [name, other] = calls[turn % calls.length];
  const row = Float64Array.from({ length: other.width }, (_, column) => values[column % values.length]);
  try {
    walker[name]?.(other.model, refilled(numbers, row));
  } catch {
    // Each function and model is judged on its own rows.
  }
}

function wrongForm(answer, classes, method) {
  if (classes === 1 && typeof answer === "number") return undefined;
  const isList = Array.isArray(answer) || ArrayBuffer.isView(answer);
  if (classes > 1 && isList && answer.length === classes && answer.every((x) => typeof x === "number")) {
    return undefined;
  }
  const given = answer === null
    ? "null"
    : answer instanceof Promise
    ? "a promise"
    : isList
    ? `a list of ${answer.length}`
    : typeof answer;
  const text = `returns ${given}, not ${classes === 1 ? "a number" : `${classes} numbers`}`;
  // A predict may rightly give both classes, a record or a promise; the gate cannot read those.
  const mayBeRight = method === "predict" || (method === "function" && !isList);
  return { text, unchecked: mayBeRight && typeof answer === "object" && answer !== null };
}

function sameValues(first, second) {
  if (first.length !== second.length) return false;
  for (let at = 0; at < first.length; at++) if (!Object.is(first[at], second[at])) return false;
  return true;
}

async function fill(scores, request, rows) {
  const entry = models.get(request.file) ?? {},
    classes = request.outputs,
    width = rows.length / request.count;
  const [callee, model] = request.route ? await ROUTES[request.route](entry) : [walker, entry.model];
  const write = rowWriter(request, width), kept = [];
  const copyOf = (row) =>
    request.row === "Object" ? Object.keys(row).concat(Object.values(row)) : row.slice();
  for (let index = 0; index < request.count; index++) {
    const values = rows.subarray(index * width, (index + 1) * width);
    if (request.takes_turns && index % 3 === 2 && index < 3 * TURNS) {
      takeTurn((index - 2) / 3, entry, request.method, values);
    }
    const row = write(values, index), before = copyOf(row);
    let answer;
    try {
      answer = callee[request.method](model, row);
    } catch (thrown) {
      return { row: index, ...problemOf(thrown) };
    }
    if (!sameValues(before, copyOf(row))) return { row: index, text: "changes the row that it is given" };
    if (request.method === "classify") {
      answer = request.labels.indexOf(answer);
      if (answer < 0) return { row: index, text: "gives something that is none of the model's labels" };
    }
    if (request.method === "function" && classes === 1 && answer?.length === 1) answer = answer[0];
    const problem = wrongForm(answer, classes, request.method);
    if (problem) return { row: index, ...problem };
    kept.push(classes === 1 ? [answer] : answer);
    scores.set(kept[index], index * classes);
  }
  const spoilt = kept.findIndex((answer, at) =>
    !sameValues(answer, scores.subarray(at * classes, (at + 1) * classes))
  );
  return spoilt < 0 ? undefined : { row: spoilt, text: "gives a list that a later call overwrites" };
}

export async function answer(request, bytes) {
  const scores = new Float64Array(request.count * request.outputs).fill(NaN);
  const problem = await fill(scores, request, new Float64Array(bytes.buffer)).catch((thrown) => ({
    row: 0,
    ...problemOf(thrown),
  }));
  return [{ problem }, scores];
}

export function sigmoid(_, bytes) {
  const inputs = new Float64Array(bytes.buffer), outputs = inputs.map(() => NaN);
  for (const [row, input] of inputs.entries()) {
    try {
      const answer = walker.sigmoid(input), problem = wrongForm(answer, 1);
      if (problem) return [{ problem: { row, ...problem } }, outputs];
      outputs[row] = answer;
    } catch (thrown) {
      return [{ problem: { row, ...problemOf(thrown) } }, outputs];
    }
  }
  return [{}, outputs];
}
