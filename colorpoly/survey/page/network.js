// The service and the models. URLs are relative, so the page works under any prefix.

export const HEADS = ["gender", "age", "mood"];
const PATIENCE_MS = 15_000;

// It gives up when nothing has arrived for a while, so a slow download may take as long as it needs.
async function fetchJson(url, options) {
  const stalled = new AbortController();
  let timer;
  function keepWaiting() {
    clearTimeout(timer);
    timer = setTimeout(() => stalled.abort(), PATIENCE_MS);
  }
  try {
    keepWaiting();
    const response = await fetch(url, { ...options, signal: stalled.signal });
    const reader = response.body.getReader();
    const chunks = [];
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      chunks.push(read.value);
      keepWaiting();
    }
    return { response, reply: JSON.parse(await new Blob(chunks).text()) };
  } finally {
    clearTimeout(timer);
  }
}

export async function request(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const { response, reply } = await fetchJson(path, body && post).catch(() => {
    throw new Error("The survey’s server could not be reached.");
  });
  if (!response.ok) throw Object.assign(new Error(`The server said: ${reply.error}.`), { status: response.status });
  return { reply, release: response.headers.get("Colorpoly-Release") };
}

// A refusal can come at once, so without a count another try would seem to do nothing.
export const triesSoFar = (failures) => (failures > 1 ? `Tried ${failures} times.` : "");

const downloads = new Map();

// Each file is fetched once a visit; only a failure is tried again.
function download(url, load) {
  if (!downloads.has(url)) {
    const forget = () => {
      downloads.delete(url);
      throw new Error("The models could not be loaded.");
    };
    downloads.set(url, load(url).catch(forget));
  }
  return downloads.get(url);
}

let scriptsTried = 0;

function loadWalker(url) {
  // A script's request cannot be cancelled, and a second one for the same URL would wait for it.
  const src = scriptsTried++ ? `${url}&try=${scriptsTried}` : url;
  return new Promise((resolve, reject) => {
    const onload = () => (TreeWalker.score ? resolve() : reject());
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror: reject }));
    setTimeout(reject, PATIENCE_MS);
  });
}

async function loadTrees(url) {
  const { response, reply } = await fetchJson(url);
  if (!response.ok) throw new Error(response.statusText);
  return reply;
}

// Naming the release keeps trees and features together if the service restarts on a new one.
export async function loadModels(release) {
  await download(`models-js/tree_walker.js?release=${release}`, loadWalker);
  return Promise.all(HEADS.map((head) => download(`models-js/${head}_trees.json?release=${release}`, loadTrees)));
}
