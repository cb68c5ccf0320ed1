// One card for each guess, with a way to confirm, correct or skip it.

import { request } from "./network.js";

const LABELS = { woman: "A girl or woman", man: "A boy or man", "non-binary": "Non-binary" };
const MOODS = ["Glum", "A little low", "So-so", "Cheerful", "Happy"];

function numberGuess(raw, low, high, describe) {
  const answer = Math.min(high, Math.max(low, Math.round(raw)));
  const body = (given) => ({ pred_value: raw, confirmed_value: Number(given) });
  return { answer, headline: describe(answer), describe, body };
}

const GUESSES = {
  gender(raw) {
    const probability = TreeWalker.sigmoid(raw);
    const answer = probability >= 0.5 ? "woman" : "man";
    return {
      answer,
      headline: `${LABELS[answer]} (${Math.round(100 * Math.max(probability, 1 - probability))}%)`,
      describe: (label) => LABELS[label],
      body: (label) => ({ pred_prob: probability, confirmed_label: label }),
    };
  },
  age: (raw) => numberGuess(raw, 6, 99, (age) => `${age} years old`),
  mood: (raw) => numberGuess(raw, 0, 60, (mood) => `${MOODS[Math.min(4, Math.floor(mood / 12))]}, ${mood} of 60`),
};

function fillCard(card, raw, guess) {
  const form = card.querySelector("form");
  card.querySelector("h2").after(document.querySelector("#guess").content.cloneNode(true));
  card.querySelector(".status").before(form);
  card.dataset.rawScore = raw;
  card.querySelector(".value").textContent = guess.headline;
  const output = form.querySelector("output");
  if (output) {
    form.elements.answer.value = output.value = guess.answer;
    form.oninput = () => (output.value = form.elements.answer.value);
  }
}

// Calls onSettled whenever the guess has been answered or skipped.
export function offerGuess(surveyId, head, raw, onSettled) {
  const card = document.getElementById(head);
  const guess = GUESSES[head](raw);
  fillCard(card, raw, guess);
  const parts = ["form", ".choices", ".status", ".right", ".wrong", ".skip", ".change"];
  const [form, choices, status, right, wrong, skip, change] = parts.map((part) => card.querySelector(part));

  function report(text, isProblem = false) {
    status.textContent = text;
    status.classList.toggle("problem", isProblem);
    status.focus();
  }

  function showChoices(shown) {
    form.hidden = true;
    choices.hidden = !shown;
    change.hidden = shown;
  }

  function settle(text) {
    showChoices(false);
    report(text);
    onSettled(head);
  }

  async function save(answer) {
    form.inert = choices.inert = true;
    report("Saving…");
    try {
      await request(`survey/${surveyId}/${head}`, guess.body(answer));
      skip.hidden = true; // a stored answer can be changed, but skipping would not remove it
      settle(`Saved: ${guess.describe(answer).toLowerCase()}.`);
    } catch (error) {
      report(`${error.message} Please try again.`, true);
    }
    form.inert = choices.inert = false;
  }

  right.onclick = () => save(guess.answer);
  skip.onclick = () => settle("Skipped.");
  wrong.onclick = () => {
    form.hidden = false;
    form.querySelector("input").focus();
  };
  change.onclick = () => {
    showChoices(true);
    right.focus();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    save(form.elements.answer.value);
  };
}
