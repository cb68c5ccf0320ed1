// The service and the models. URLs are relative, so the page works under any prefix.

export const HEADS = ["gender", "age", "mood"];
const PATIENCE_MS = 20_000;

export async function request(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response, reply;
  try {
    response = await fetch(path, { ...(body && post), signal: AbortSignal.timeout(PATIENCE_MS) });
    reply = await response.json();
  } catch {
    throw new Error("The survey’s server could not be reached.");
  }
  if (!response.ok) throw new Error(`The server said: ${reply.error}.`);
  return { reply, release: response.headers.get("Colorpoly-Release") };
}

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

function loadScript(src) {
  return new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  });
}

// Naming the release keeps trees and features together if the service restarts on a new one.
export async function loadModels(release) {
  await download(`models-js/tree_walker.js?release=${release}`, loadScript);
  return Promise.all(HEADS.map((head) => download(`models-js/${head}_trees.json?release=${release}`, TreeWalker.load)));
}
