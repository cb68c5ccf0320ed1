// What one person has done so far. The tab keeps it through a reload, until it closes or they start again.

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

export const visit = inStorage((storage) => JSON.parse(storage.getItem(KEY))) ?? {};

export function remember(changes) {
  Object.assign(visit, changes);
  if (!isOver) inStorage((storage) => storage.setItem(KEY, JSON.stringify(visit)));
}

export function startAgain() {
  isOver = true; // a late reply must not bring the visit back
  inStorage((storage) => storage.removeItem(KEY));
  location.reload();
}
