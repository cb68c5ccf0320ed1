// A tap that comes just after the screen changed was aimed at what was there before, so it is ignored.

// A double tap takes up to half a second. The long pause is for changes that the person did not cause.
const PAUSE_MS = { short: 600, long: 1200 };
const pauses = new Map(); // by the element that has changed
let pressedDuring;

// The styles turn the controls off inside an element while it has `data-paused`.
export function pauseTaps(length = "short", area = document.body) {
  const until = performance.now() + PAUSE_MS[length];
  if (until < pauses.get(area)?.until) return;
  clearTimeout(pauses.get(area)?.timer);
  area.dataset.paused = length;
  const timer = setTimeout(() => {
    delete area.dataset.paused;
    delete area.dataset.hurried;
  }, PAUSE_MS[length]);
  pauses.set(area, { area, until, timer });
}

function pauseAt({ target, timeStamp }) {
  return [...pauses.values()].find(({ area, until }) => timeStamp < until && area.contains(target));
}

function onPress(event) {
  pressedDuring = pauseAt(event);
  // A held Enter would press each button that gets the focus.
  if (event.repeat && event.key === "Enter") event.preventDefault();
}

function onClick(event) {
  const pause = pressedDuring ?? pauseAt(event);
  pressedDuring = undefined;
  if (!pause) return;
  event.preventDefault();
  event.stopPropagation();
  pause.area.dataset.hurried = "";
  pauseTaps(pause.area.dataset.paused, pause.area); // so that someone who keeps tapping does not get through either
}

addEventListener("pointerdown", onPress, { capture: true });
addEventListener("keydown", onPress, { capture: true });
addEventListener("click", onClick, { capture: true });
