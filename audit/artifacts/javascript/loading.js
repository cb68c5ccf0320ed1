// Gets the walker and its models the way that a page does.
import { constants, Script } from "node:vm";
import { deno, fetched, foreignImport, lacked, needs, problemOf, serve } from "./surroundings.js";

/** By file: {file, width, classes, bytes}, and the `model` that the walker made of it. */
export const models = new Map();
export let walker;
let source, folder;

const hasScore = (candidate) => typeof candidate?.score === "function";
// A top-level const or class is no property of the global object, but other scripts see it.
const globalWalker = () =>
  new Script("typeof TreeWalker === 'undefined' ? undefined : TreeWalker").runInThisContext();

async function run(url) {
  let script;
  try {
    const options = { filename: url, importModuleDynamically: constants.USE_MAIN_CONTEXT_DEFAULT_LOADER };
    if (!url.endsWith(".mjs")) script = new Script(source, options);
  } catch {
    // It is a module, or else the import below says where its syntax is wrong.
  }
  if (script) return [(script.runInThisContext(), globalWalker())];
  const module = await import(url);
  return [module, module.TreeWalker, module.default, globalWalker()];
}

/** Rejects once nothing is left that could settle the work, or after that many seconds. */
function settled(work, seconds) {
  const { promise: stuck, reject } = Promise.withResolvers();
  const timer = setTimeout(reject, 1000 * seconds, NEVER);
  const whenIdle = (event) => (event.preventDefault(), reject(NEVER));
  deno.unrefTimer(timer);
  addEventListener("beforeunload", whenIdle);
  return Promise.race([work, stuck]).finally(
    () => (clearTimeout(timer), removeEventListener("beforeunload", whenIdle)),
  );
}
const NEVER = { text: "never finishes" };
const whyNot = (thrown) => (thrown === NEVER ? NEVER : problemOf(thrown));

export async function open(request, bytes) {
  [source, folder] = [new TextDecoder().decode(bytes), request.folder];
  serve(folder, new Map());
  try {
    walker = (await settled(run(request.url), 100)).find(hasScore);
  } catch (thrown) {
    return [{ problem: whyNot(thrown) }];
  }
  if (foreignImport) return [{ problem: needs(`the import ${foreignImport}`) }];
  if (!walker && lacked.size) return [{ problem: needs([...lacked].join(" or ")) }];
  if (!walker) {
    return [{ problem: { text: "neither exports score nor sets a global TreeWalker that has it" } }];
  }
  return [{
    functions: ["score", "predict", "sigmoid", "load"].filter((name) => typeof walker[name] === "function"),
  }];
}

const parsed = (entry) => JSON.parse(new TextDecoder().decode(entry.bytes));

async function loadOne(entry, seconds) {
  if (typeof walker.load !== "function") return void (entry.model = parsed(entry));
  const url = encodeURIComponent(entry.file);
  const ignoredUrl = () => !fetched.some((wanted) => wanted.includes(entry.file));
  const takesNoUrl = { text: "does not seem to take a URL, as load(url) should", unchecked: true };
  try {
    entry.model = await settled((async () => walker.load(url))(), seconds);
  } catch (thrown) {
    const problem = whyNot(thrown);
    const misread = thrown instanceof TypeError || thrown instanceof SyntaxError;
    return problem.threw && misread && !fetched.length ? takesNoUrl : problem;
  }
  if (entry.model === undefined || entry.model === null) return { text: `gives ${entry.model}, not a model` };
  if (entry.model === url && ignoredUrl()) return takesNoUrl;
}

/** All at once, as a page that waits on Promise.all does. */
export async function load(request, ...files) {
  request.models.forEach((entry, at) => models.set(entry.file, { ...entry, bytes: files[at] }));
  serve(folder, new Map([...models].map(([file, entry]) => [file, entry.bytes])));
  const problems = await Promise.all(
    [...models].map(async ([file, entry]) => [file, await loadOne(entry, request.seconds)]),
  );
  return [{ problems: Object.fromEntries(problems) }];
}

let required, imported;

/** The other ways in which colorpoly's manual gets a walker and a model. */
export const ROUTES = {
  require(entry) {
    if (!required) new Function("module", "exports", source)(required = { exports: {} }, required.exports);
    return [required.exports, entry.model];
  },
  async import(entry) {
    if (!imported) {
      globalThis.TreeWalker = function TreeWalker() {};
      await import(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
      imported = globalThis.TreeWalker;
    }
    return [imported, entry.model];
  },
  "JSON.parse": (entry) => [walker, parsed(entry)],
  URL: async (
    entry,
  ) => [walker, await settled(walker.load(new URL(encodeURIComponent(entry.file), location.href)), 100)],
};
