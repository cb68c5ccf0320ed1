// Makes Deno's global scope a page's, as far as that needs no imitation, and notes what a walker looks for in vain.
import { registerHooks } from "node:module";

export const deno = Deno;
export const denoTimeout = setTimeout;
/** What the walker has asked for and the gate lacks: globals, imports and files. */
export const lacked = new Set();
/** The URLs that the walker has fetched. */
export const fetched = [];

const SERVER_ONLY = ["Deno", "process", "Buffer", "global", "setImmediate", "clearImmediate"];
const FROM_A_BUNDLER = /^(require|module|exports|process|Buffer|global|define|__dirname) is not defined/;
const BROWSER_ONLY =
  `alert Audio caches cancelAnimationFrame chrome close confirm CSS customElements document DOMParser
  Element getComputedStyle history HTMLElement Image importScripts indexedDB IntersectionObserver matchMedia
  MutationObserver Node NodeFilter postMessage prompt requestAnimationFrame requestIdleCallback screen SharedWorker
  SharedArrayBuffer Worker XMLHttpRequest`.split(/\s+/);

for (const name of SERVER_ONLY) delete globalThis[name];
for (const name of BROWSER_ONLY) {
  Object.defineProperty(globalThis, name, {
    configurable: true,
    get: () => void lacked.add(name),
    set: (value) => Object.defineProperty(globalThis, name, { value, writable: true }),
  });
}
// Names that a page has taken already, and that a script's own variables clash with.
for (const name of ["window", "top"]) Object.defineProperty(globalThis, name, { value: globalThis });
for (const name of ["name", "status"]) {
  let text = "";
  Object.defineProperty(globalThis, name, {
    configurable: true,
    get: () => text,
    set: (to) => (text = `${to}`),
  });
}
// Deno keeps this one in memory.
Object.defineProperty(globalThis, "localStorage", { value: sessionStorage });
Object.defineProperty(navigator, "onLine", { value: true });
// The DOM has a TreeWalker of its own, which a walker that is defined only "if absent" never replaces.
export const DOM_TREE_WALKER = (globalThis.TreeWalker = function TreeWalker() {});

/** A browser refuses these functions as methods of any other object. */
function ofTheWindow(work) {
  return function (...values) {
    if (this !== undefined && this !== globalThis) throw new TypeError("Illegal invocation");
    return work(...values);
  };
}
// A page's timers are numbers, where Deno's are objects.
for (const name of ["setTimeout", "setInterval"]) {
  const start = globalThis[name];
  globalThis[name] = ofTheWindow((...values) => Number(start(...values)));
}
// Standard output carries the scores.
for (const name of Object.keys(console)) console[name] = () => {};
// A page outlives an error in the background.
for (const event of ["error", "unhandledrejection"]) {
  addEventListener(event, (thrown) => thrown.preventDefault());
}

/** The first import that only a bundler, a server or the network could supply. */
export let foreignImport;
let folder, treeFiles;
const inFolder = (name) => `${folder}/${encodeURIComponent(name)}`;
const lastName = (url) => decodeURIComponent(url.pathname.split("/").pop());

const modules = new Map();
const pathOf = (url) => decodeURIComponent(new URL(url).pathname);
/** Gives a module the bytes that the gate has hashed. Deno's permissions could not name every file. */
export const provide = (url, bytes) => modules.set(pathOf(url), bytes);

registerHooks({
  load(url, context, next) {
    const path = url.startsWith("file:") ? pathOf(url) : "";
    const format = /\.m?js$/i.test(path) ? "module" : /\.json$/i.test(path) && "json";
    if (!format || !modules.has(path)) return next(url, context);
    return { format, source: new TextDecoder().decode(modules.get(path)), shortCircuit: true };
  },
  resolve(specifier, context, next) {
    if (specifier.startsWith(`${location.origin}/`)) {
      return next(inFolder(lastName(new URL(specifier))), context);
    }
    const isLocal = /^(\.\.?\/|file:|data:|blob:)/.test(specifier);
    if (!isLocal || /\.([cm]?ts|[jt]sx|cjs)$/.test(specifier)) {
      foreignImport ??= specifier.replace(/^file:.*\//, "");
    }
    return next(specifier, context);
  },
});

const realFetch = fetch;

/** A static server. A walker may put a path, a suffix or a query around the name that it is given. */
async function fetchFromFolder(resource, options) {
  const request = new Request(resource, options), url = new URL(request.url), name = lastName(url);
  if (url.protocol === "data:" || url.protocol === "blob:") return realFetch(request);
  const wanted = decodeURIComponent(url.pathname + url.search);
  const longestFirst = [...treeFiles.keys()].sort((a, b) => b.length - a.length);
  fetched.push(wanted);
  const body = treeFiles.get(name) ??
    (await deno.readFile(new URL(inFolder(name))).catch(() => undefined)) ??
    treeFiles.get(longestFirst.find((file) => wanted.includes(file)));
  const isServed = body && ["GET", "HEAD"].includes(request.method);
  if (!isServed) lacked.add(`the file ${name}${body ? ` by ${request.method}` : ""}`);
  const type = name.endsWith(".wasm") ? "application/wasm" : "application/json";
  const headers = { "content-type": type, "content-length": body?.length ?? 0 };
  const response = new Response(isServed ? body : "", { status: isServed ? 200 : 404, headers });
  return Object.defineProperties(response, { url: { value: url.href }, type: { value: "basic" } });
}
globalThis.fetch = ofTheWindow(fetchFromFolder);

export function serve(folderUrl, filesByName) {
  [folder, treeFiles] = [folderUrl, filesByName];
}

export const needs = (what) => ({ text: `needs ${what}, which the gate does not have`, unchecked: true });

function describe(thrown) {
  try {
    if (thrown?.code !== "ERR_MODULE_NOT_FOUND") {
      return String(thrown).replace(/\s+at file:\S*\/([^/]+):(\d+):\d+$/, " ($1, line $2)");
    }
    // Deno's errors in a module go on with an excerpt of the code, and end with its place.
    const [, file, line] = thrown.message.match(/([^/]+):(\d+):\d+$/) ?? [];
    const firstLine = thrown.message.split("\n")[0].replace(/file:\S*\//, "").replace(/\. Maybe .*/, "");
    return file ? `${firstLine} (${file}, line ${line})` : firstLine;
  } catch {
    return "something that cannot be shown";
  }
}

/** Whether an error is the walker's own, or comes of something that the gate lacks. */
export function problemOf(thrown) {
  const text = describe(thrown);
  const bareImport = foreignImport ?? text.match(/^Import "(.*)" not a dependency/)?.[1];
  const bundled = thrown instanceof ReferenceError && thrown.message.match(FROM_A_BUNDLER);
  const lacksFile = [...lacked].some((what) => what.startsWith("the file"));
  if (bareImport) return needs(`the import ${bareImport}`);
  if (/Requires \w+ access|--no-remote|--no-npm/.test(text)) {
    return needs(
      `${text.match(/[^"/\\]+(?=")/g)?.at(-1) ?? "something"} from outside the folder, or by a computed name`,
    );
  }
  if (bundled) return needs(`a bundler's ${bundled[1]}`);
  if (lacksFile || (lacked.size && thrown instanceof TypeError)) return needs([...lacked].join(" or "));
  return {
    text: `throws ${text.slice(0, 300).replace(/[\r\n]+/g, " ").replace(/\.$/, "")}`,
    threw: true,
    trace: thrown instanceof Error ? `${thrown.stack}` : "",
  };
}
