// Gets the walker and its models the way that a page does.
import { constants, Script } from "node:vm";
import {
  denoTimeout,
  DOM_TREE_WALKER,
  fetched,
  foreignImport,
  lacked,
  needs,
  problemOf,
  provide,
  serve,
} from "./surroundings.js";

/** By file: {file, width, bytes}, and the `model` that the walker made of it. */
export const models = new Map();
export let walker;
let source, folder, form, moduleExports, addedGlobals;

const FUNCTIONS = ["score", "predict", "classify", "sigmoid", "load"];
const NEVER = { text: "never finishes" };
const hasScore = (candidate) => typeof candidate?.score === "function";
// A top-level const or class is no property of the global object, but other scripts see it.
const globalNamed = (name) =>
  new Script(`typeof ${name} === "undefined" ? undefined : ${name}`).runInThisContext();
const globalWalker = () => globalNamed("TreeWalker");

async function run(url, isFunction) {
  let script;
  try {
    const options = { filename: url, importModuleDynamically: constants.USE_MAIN_CONTEXT_DEFAULT_LOADER };
    if (!url.endsWith(".mjs")) script = new Script(source, options);
  } catch {
    // It is a module, or else the import below says where its syntax is wrong.
  }
  if (script && isFunction && /\bmodule\.exports\b|^\s*exports\./m.test(source)) {
    form = "a CommonJS module";
    const module = globalThis.module = { exports: {} };
    globalThis.exports = module.exports;
    // It may look at require.main, but there is nothing for it to call.
    globalThis.require = () => {
      throw new ReferenceError("require is not defined");
    };
    script.runInThisContext();
    moduleExports = { ...module.exports, default: module.exports };
  } else if (script) {
    form = "a classic script";
    script.runInThisContext();
  } else {
    form = "an ES module";
    moduleExports = await import(url);
  }
  return [moduleExports, moduleExports?.TreeWalker, moduleExports?.default, globalWalker()];
}

/** A function of one row, by a name such as score or Model.score, in the shape of a walker. */
function asWalker(name) {
  const [first, ...rest] = name.split(".");
  const byDefault = moduleExports?.default;
  // What a module keeps to itself is not what its users call.
  const isPrivate = form === "a CommonJS module" || first === "default";
  const starts = [
    moduleExports?.[first],
    byDefault?.[first],
    name === "score" && byDefault,
    !isPrivate && globalNamed(first),
  ];
  for (let found of starts) {
    let owner;
    for (const key of rest) [owner, found] = [found, found?.[key]];
    if (found === byDefault?.[first]) owner = byDefault;
    if (typeof found === "function") {
      return { function: (_, row) => found.call(owner, row), takes: found.length };
    }
  }
}

function functionsIn(globals) {
  const named = [...globals.map((name) => [name, globalThis[name]]), ...Object.entries(moduleExports ?? {})];
  const members = named.flatMap(([name, value]) =>
    value?.constructor === Object
      ? Object.entries(value).map(([key, member]) => [`${name}.${key}`, member])
      : []
  );
  return [...named, ...members].filter(([, value]) => typeof value === "function").map(([name]) => name);
}

/** Rejects once nothing is left that could settle the work, or after that many seconds. */
function settled(work, seconds) {
  const { promise: stuck, reject } = Promise.withResolvers();
  const timer = denoTimeout(reject, 1000 * seconds, NEVER);
  const whenIdle = (event) => (event.preventDefault(), reject(NEVER));
  timer.unref();
  addEventListener("beforeunload", whenIdle);
  return Promise.race([work, stuck]).finally(
    () => (clearTimeout(timer), removeEventListener("beforeunload", whenIdle)),
  );
}

const whyNot = (thrown) => (thrown === NEVER ? NEVER : problemOf(thrown));

export async function open(request, bytes, ...imports) {
  [source, folder] = [new TextDecoder().decode(bytes), request.folder];
  serve(folder, new Map());
  provide(request.url, bytes);
  request.imports.forEach((url, at) => provide(url, imports[at]));
  const before = new Set(Object.getOwnPropertyNames(globalThis));
  try {
    const candidates = await settled(run(request.url, request.function), 100);
    walker = request.function ? asWalker(request.function) : candidates.find(hasScore);
  } catch (thrown) {
    return [{ problem: whyNot(thrown) }];
  }
  addedGlobals = Object.getOwnPropertyNames(globalThis).filter((name) => !before.has(name));
  if (globalWalker() !== DOM_TREE_WALKER) addedGlobals.push("TreeWalker");
  if (foreignImport) return [{ problem: needs(`the import ${foreignImport}`) }];
  if (!walker && lacked.size) return [{ problem: needs([...lacked].join(" or ")) }];
  if (!walker && request.function) {
    return [{ others: functionsIn(form === "a CommonJS module" ? [] : addedGlobals) }];
  }
  if (walker?.takes > 1) {
    return [{
      problem: { text: `takes ${walker.takes} arguments, and the gate passes one list`, unchecked: true },
    }];
  }
  if (!walker) {
    const hint = globalWalker() === DOM_TREE_WALKER &&
      /TreeWalker\s*(\|\||\?\?)|typeof \S*TreeWalker/.test(source);
    const why = hint ? ". A page has a TreeWalker already, the DOM's, so yours must replace it" : "";
    return [{ problem: { text: `neither exports score nor sets a global TreeWalker that has it${why}` } }];
  }
  return [{ form, functions: FUNCTIONS.filter((name) => typeof walker[name] === "function") }];
}

const parsed = (entry) => JSON.parse(new TextDecoder().decode(entry.bytes));

const callLoad = (argument, seconds) => settled((async () => walker.load(argument))(), seconds);

async function loadOne(entry, seconds) {
  if (typeof walker.load !== "function") {
    entry.model = parsed(entry);
    return;
  }
  const url = encodeURIComponent(entry.file);
  const takesNoUrl = { text: "does not seem to take a URL such as models/a_trees.json", unchecked: true };
  try {
    entry.model = await callLoad(url, seconds);
  } catch (thrown) {
    const problem = whyNot(thrown);
    if (!problem.threw || fetched.length) return problem;
    // It may be written for the parsed file, its text, or a whole address.
    const others = [parsed(entry), new TextDecoder().decode(entry.bytes), new URL(url, location.href).href];
    return Promise.any(others.map((argument) => callLoad(argument, seconds))).then(
      () => takesNoUrl,
      () => problem,
    );
  }
  if (entry.model === undefined || entry.model === null) return { text: `gives ${entry.model}, not a model` };
  if (entry.model === url && !fetched.length) return takesNoUrl;
}

/** One after the other, or with `overlapping` all at once, as a page that waits on Promise.all does. */
export async function load({ models: described, seconds, overlapping }, ...files) {
  described.forEach((entry, at) => models.set(entry.file, { ...entry, bytes: files[at] }));
  serve(folder, new Map([...models].map(([file, entry]) => [file, entry.bytes])));
  const outcomes = [];
  for (const entry of models.values()) {
    outcomes.push(loadOne(entry, seconds).then((problem) => [entry.file, problem]));
    if (!overlapping) await outcomes.at(-1);
  }
  return [{ problems: Object.fromEntries(await Promise.all(outcomes)) }];
}

function theGlobal(after, expected) {
  const same = (name) =>
    typeof expected?.[name] === "function" && expected[name] === globalThis.TreeWalker[name];
  const other = FUNCTIONS.find((name) => name in walker && !same(name));
  if (other) throw new Error(`after ${after}, ${other} is not the one of the global TreeWalker`);
  return expected;
}

/** The other ways in which colorpoly's manual gets a walker and a model. */
export const ROUTES = {
  require(entry) {
    const module = { exports: {} };
    // Node has neither window nor self.
    new Function("module", "exports", "window", "self", source)(module, module.exports);
    return [theGlobal("require", module.exports), entry.model];
  },
  async import(entry) {
    globalThis.TreeWalker = DOM_TREE_WALKER;
    await import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
    return [theGlobal("import", globalThis.TreeWalker), entry.model];
  },
  "named exports"(entry) {
    if (addedGlobals.length) throw new Error(`importing it sets the global ${addedGlobals[0]}`);
    if (walker !== moduleExports) throw new Error("it does not export score by name");
    return [walker, entry.model];
  },
  "JSON.parse": (entry) => [walker, parsed(entry)],
  URL: async (
    entry,
  ) => [walker, await callLoad(new URL(encodeURIComponent(entry.file), location.href), 100)],
};
