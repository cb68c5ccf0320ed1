// What one person has done so far. Only a reload keeps it: whoever comes by another way may be someone else.

const KEY = "colorpoly-visit";
let isOver = false;

// A browser may refuse storage. The survey then works, but a reload starts it afresh.
function inStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

function forget() {
  inStorage((storage) => storage.removeItem(KEY));
  history.replaceState(null, "", location.pathname + location.search);
}

// A browser calls it a reload when the address that it shows is opened again. So a visit has an address of its own.
function resume() {
  const stored = inStorage((storage) => JSON.parse(storage.getItem(KEY)));
  const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload" || document.wasDiscarded;
  if (isReload && stored?.hash === location.hash) return stored;
  forget();
  return { hash: `#${Date.now().toString(36)}` };
}

export const visit = resume();

export function remember(changes) {
  Object.assign(visit, changes);
  if (!isOver) inStorage((storage) => storage.setItem(KEY, JSON.stringify(visit)));
}

export function startAgain() {
  isOver = true; // a late reply must not bring the visit back
  document.body.hidden = true;
  forget();
  location.reload();
}

// With an entry of the visit's own in the history, the browser's Back comes to the page and does not leave it.
export function enterHistory() {
  if (location.hash !== visit.hash) history.pushState(null, "", visit.hash);
}

export function listenForBack(onBack) {
  addEventListener("popstate", () => {
    if (!visit.picks || location.hash === visit.hash) return;
    if (location.hash) return startAgain(); // a link that was copied during another visit
    onBack();
    if (visit.picks) history.forward();
  });
}

// The back-forward cache would bring the page back just as the last person left it.
addEventListener("pagehide", () => (document.body.hidden = true));
addEventListener("pageshow", ({ persisted }) => persisted && startAgain());
