// A tap that comes just after the screen changed was aimed at what was there before, so it is ignored.

// The long pause is for changes that the person did not cause, or cannot take back.
const PAUSE_MS = { short: 300, long: 1200 };
const { dataset } = document.body; // the styles turn the controls off while `paused` is set
let ignoreUntil = 0;
let timer;
let pressedEarly = false;

export function pauseTaps(length = "short") {
  if (performance.now() + PAUSE_MS[length] < ignoreUntil) return;
  ignoreUntil = performance.now() + PAUSE_MS[length];
  dataset.paused = length;
  clearTimeout(timer);
  timer = setTimeout(() => {
    delete dataset.paused;
    delete dataset.hurried;
  }, PAUSE_MS[length]);
}

function onPress(event) {
  pressedEarly = event.timeStamp < ignoreUntil;
  // A held Enter would press each button that gets the focus.
  if (event.repeat && event.key === "Enter") event.preventDefault();
}

function onClick(event) {
  if (pressedEarly || event.timeStamp < ignoreUntil) {
    event.preventDefault();
    event.stopPropagation();
    dataset.hurried = "";
    pauseTaps(dataset.paused); // so that someone who keeps tapping does not get through either
  }
  pressedEarly = false;
}

addEventListener("pointerdown", onPress, { capture: true });
addEventListener("keydown", onPress, { capture: true });
addEventListener("click", onClick, { capture: true });
