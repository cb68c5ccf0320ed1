// One card for each guess, with a way to confirm, correct, skip or remove it.

import { request } from "./network.js";
import { pauseTaps } from "./taps.js";
import { remember, visit } from "./visit.js";

const LABELS = { woman: "A girl or woman", man: "A boy or man", "non-binary": "Non-binary" };
const MOODS = ["Glum", "A little low", "So-so", "Cheerful", "Happy"];

function numberGuess(raw, low, high, describe) {
  const answer = Math.min(high, Math.max(low, Math.round(raw)));
  const body = (given) => ({ pred_value: raw, confirmed_value: given === null ? null : Number(given) });
  return { answer, headline: describe(answer), describe, body };
}

const GUESSES = {
  gender(probability) {
    const answer = probability >= 0.5 ? "woman" : "man";
    return {
      answer,
      headline: `${LABELS[answer]} (${Math.round(100 * Math.max(probability, 1 - probability))}%)`,
      describe: (label) => LABELS[label],
      body: (label) => ({ pred_prob: probability, confirmed_label: label }),
    };
  },
  age: (raw) => numberGuess(raw, 6, 99, (age) => `${Number(age)} years old`),
  mood: (raw) => numberGuess(raw, 0, 60, (mood) => `${MOODS[Math.min(4, Math.floor(mood / 12))]}, ${mood} of 60`),
};

function makeCard(head, guess) {
  const card = document.querySelector("#guess").content.firstElementChild.cloneNode(true);
  const fields = document.querySelector(`#${head}-fields`);
  card.id = head;
  card.dataset.rawScore = visit.survey.guesses[head].raw;
  card.querySelector("h2").textContent = fields.dataset.title;
  card.querySelector(".value").textContent = guess.headline;
  card.querySelector("form").prepend(fields.content.cloneNode(true));
  const slider = card.querySelector("[type=range]");
  if (slider) {
    slider.defaultValue = guess.answer;
    slider.oninput = () => (card.querySelector("output").value = slider.ariaValueText = guess.describe(slider.value));
  }
  return card;
}

// The visit has a record for each guess: `mayBeStored`, and `outcome` and `answer` once the server has agreed.
export function offerGuess(head, onChange) {
  const { id, guesses } = visit.survey;
  const record = guesses[head];
  const guess = GUESSES[head](record.prediction);
  const card = makeCard(head, guess);
  const parts = ["form", ".choices", ".status", ".right", ".wrong", ".skip", ".change", ".cancel", ".remove"];
  const [form, choices, status, right, wrong, skip, change, cancel, remove] = parts.map((part) => card.querySelector(part));

  // If the card shrank, the next one's buttons would move under the finger.
  const keepHeight = () => (card.style.minHeight = `${card.offsetHeight}px`);

  // One at a time, so that "That's right" is never beside an answer of the person's own.
  function showOnly(shown) {
    keepHeight();
    for (const part of [form, choices, change]) part.hidden = part !== shown;
    remove.hidden = !record.mayBeStored;
    pauseTaps();
  }

  function report(text, isProblem = false) {
    keepHeight();
    status.textContent = text;
    status.classList.toggle("problem", isProblem);
    status.focus();
    pauseTaps(isProblem ? "long" : "short");
  }

  function note(changes) {
    Object.assign(record, changes);
    remember({});
    onChange();
  }

  function settle(outcome, answer) {
    note({ outcome, answer, mayBeStored: answer !== null });
    showOnly(change);
    report(outcome);
  }

  // Null removes the answer. The time lets the server drop a request that a later one has overtaken.
  function post(answer) {
    note({ sentAt: Math.max(Date.now(), (record.sentAt ?? 0) + 1) });
    return request(`survey/${id}/${head}`, { ...guess.body(answer), client_sent_at: record.sentAt });
  }

  // A request may have been stored even if its reply never came.
  async function send(answer, outcome) {
    report(answer === null ? "Removing…" : "Saving…");
    form.inert = choices.inert = true;
    note({ outcome: null, mayBeStored: true });
    try {
      await post(answer);
      settle(outcome, answer);
    } catch (error) {
      report(`${error.message} Your answer may be stored. Please try again.`, true);
    }
    form.inert = choices.inert = false;
  }

  function showForm() {
    form.reset();
    if (record.answer != null) form.elements.answer.value = record.answer;
    form.elements.answer.oninput?.();
    showOnly(form);
    (form.querySelector(":checked") ?? form.querySelector("input")).focus();
  }

  function showChoices() {
    showOnly(choices);
    wrong.focus();
  }

  const save = (answer) => send(answer, `Saved: ${guess.describe(answer).toLowerCase()}.`);
  right.onclick = () => save(guess.answer);
  wrong.onclick = showForm;
  skip.onclick = () => {
    if (record.mayBeStored) return send(null, "Skipped.");
    settle("Skipped.", null);
    post(null).catch(() => {}); // in case a copy of this tab has saved one
  };
  remove.onclick = () => send(null, "Removed.");
  change.onclick = () => (record.mayBeStored ? showForm() : showChoices());
  cancel.onclick = () => (record.outcome ? settle(record.outcome, record.answer) : showChoices());
  form.onsubmit = (event) => {
    event.preventDefault();
    save(form.elements.answer.value);
  };

  showOnly(record.outcome ? change : choices);
  status.textContent = record.outcome ?? (record.mayBeStored ? "Your answer may be stored. Give it again, or skip." : "");
  return card;
}
