// The 21 questions: 16 groups of random colours, 4 groups of their winners, and a final.

const QUESTIONS = 21;
const buttons = [...document.querySelectorAll("#swatches button")];

export const hex = (rgb) => "#" + rgb.map((channel) => channel.toString(16).padStart(2, "0")).join("");

function showQuestion(number, options) {
  const round = number < 16 ? "Round 1" : number < 20 ? "Round 2" : "Final";
  document.querySelector("#step").textContent = `${round} · ${number + 1} of ${QUESTIONS}`;
  document.querySelector("progress").value = number;
  buttons.forEach((button, position) => {
    button.style.background = hex(options[position]);
    button.setAttribute("aria-label", `Colour ${position + 1}, ${hex(options[position])}`);
  });
}

function nextPick() {
  const listening = new AbortController();
  const until = { signal: listening.signal };
  return new Promise((resolve) => {
    buttons.forEach((button, position) => button.addEventListener("click", () => resolve(position), until));
    const onKey = (event) => {
      const position = ["1", "2", "3", "4"].indexOf(event.key);
      // A key that is held down must not race through the questions.
      if (event.repeat) event.preventDefault();
      else if (position >= 0 && !(event.ctrlKey || event.metaKey || event.altKey)) resolve(position);
    };
    document.addEventListener("keydown", onKey, until);
  }).finally(() => listening.abort());
}

export async function collectPicks() {
  // Each winner joins the end of the list, which makes the groups of the next round.
  const colours = Array.from({ length: 64 }, () => [...crypto.getRandomValues(new Uint8Array(3))]);
  const started = performance.now();
  const tider = [];
  let valg = "";
  for (let number = 0; number < QUESTIONS; number++) {
    const options = colours.slice(4 * number, 4 * number + 4);
    showQuestion(number, options);
    const position = await nextPick();
    tider.push(Math.round(performance.now() - started));
    valg += position;
    colours.push(options[position]);
  }
  return { offered: colours.slice(0, 64), r1: colours.slice(64, 80), r2: colours.slice(80, 84), final: colours[84], valg, tider };
}
