// A tap that comes just after the screen changed was aimed at what was there before, so it is ignored.

const PAUSE_MS = 300;
let ignoreUntil = 0;
let pressedEarly = false;

export function pauseTaps(ms = PAUSE_MS) {
  ignoreUntil = Math.max(ignoreUntil, performance.now() + ms);
}

function onPress(event) {
  pressedEarly = event.timeStamp < ignoreUntil;
  // A held Enter would press each button that gets the focus.
  if (event.repeat && event.key === "Enter") event.preventDefault();
}

function onClick(event) {
  if (event.target.closest("button") && (pressedEarly || event.timeStamp < ignoreUntil)) {
    event.preventDefault();
    event.stopPropagation();
    pauseTaps(); // so that a third tap does not get through either
  }
  pressedEarly = false;
}

addEventListener("pointerdown", onPress, { capture: true });
addEventListener("keydown", onPress, { capture: true });
addEventListener("click", onClick, { capture: true });
