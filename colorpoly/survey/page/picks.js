// The 21 questions: 16 groups of random colours, 4 groups of their winners, and a final.

import { remember, visit } from "./visit.js";

export const QUESTIONS = 21;
const buttons = [...document.querySelectorAll("#swatches button")];

export const hex = (rgb) => "#" + rgb.map((channel) => channel.toString(16).padStart(2, "0")).join("");

// Unlike performance.now() alone, it goes on through a reload.
const now = () => performance.timeOrigin + performance.now();

export function beginPicks() {
  const offered = Array.from({ length: 64 }, () => [...crypto.getRandomValues(new Uint8Array(3))]);
  remember({ offered, picks: [], started: now(), storedAs: null });
}

// The time spent on an undone pick counts toward the one that replaces it, but time spent on the guesses does not.
export function undoPick() {
  if (visit.finished) remember({ started: now() - visit.picks.at(-1).ms, storedAs: visit.survey.id });
  remember({ picks: visit.picks.slice(0, -1), finished: null, survey: null });
}

function pick(position) {
  const ms = Math.max(Math.round(now() - visit.started), visit.picks.at(-1)?.ms ?? 0);
  const picks = [...visit.picks, { position, ms }];
  remember({ picks, finished: picks.length === QUESTIONS ? Date.now() : null });
}

// Each winner joins the end of the list, which makes the groups of the next round.
function colours() {
  const all = [...visit.offered];
  visit.picks.forEach(({ position }, number) => all.push(all[4 * number + position]));
  return all;
}

export function payload() {
  const all = colours();
  return {
    offered: visit.offered,
    r1: all.slice(64, 80),
    r2: all.slice(80, 84),
    final: all[84],
    valg: visit.picks.map(({ position }) => position).join(""),
    tider: visit.picks.map(({ ms }) => ms),
  };
}

export function showQuestion() {
  const number = visit.picks.length;
  const round = number < 16 ? "Round 1" : number < 20 ? "Round 2" : "Final";
  document.querySelector("#step").textContent = `${round} · ${number + 1} of ${QUESTIONS}`;
  document.querySelector("progress").value = number;
  const options = colours().slice(4 * number).map(hex);
  buttons.forEach((button, position) => {
    button.style.background = options[position];
    button.setAttribute("aria-label", `Colour ${position + 1}, ${options[position]}`);
  });
}

export function listenForPicks(isPicking, onPicked) {
  buttons.forEach((button, position) => {
    button.onclick = () => {
      pick(position);
      onPicked();
    };
  });
  document.addEventListener("keydown", (event) => {
    const isPlain = !(event.repeat || event.ctrlKey || event.metaKey || event.altKey);
    if (isPlain && isPicking()) buttons[Number(event.key) - 1]?.click();
  });
}
