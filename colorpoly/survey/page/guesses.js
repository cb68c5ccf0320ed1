// One card for each guess, with a way to confirm, correct, skip or remove it.

import { answerTo, isSettled, mayBeStored } from "./answers.js";
import { triesSoFar } from "./network.js";
import { pauseTaps } from "./taps.js";

const LABELS = { woman: "A girl or woman", man: "A boy or man", "non-binary": "Non-binary" };
const MOODS = ["Glum", "A little low", "So-so", "Cheerful", "Happy"];

function genderGuess(probability) {
  const answer = probability >= 0.5 ? "woman" : "man";
  const headline = `${LABELS[answer]} (${Math.round(100 * Math.max(probability, 1 - probability))}%)`;
  return { answer, headline, describe: (label) => LABELS[label], read: String };
}

// The range of answers is that of the card's field.
function numberGuess(raw, { min, max }, describe) {
  const answer = Math.min(max, Math.max(min, Math.round(raw)));
  return { answer, headline: describe(answer), describe, read: Number };
}

function describeMood(mood, { max }) {
  return `${MOODS[Math.floor((MOODS.length * mood) / max)] ?? MOODS.at(-1)}, ${mood} of ${max}`;
}

const GUESSES = {
  gender: genderGuess,
  age: (raw, field) => numberGuess(raw, field, (age) => `${age} years old`),
  mood: (raw, field) => numberGuess(raw, field, (mood) => describeMood(mood, field)),
};

function makeCard(head, { raw, prediction }) {
  const card = document.querySelector("#guess").content.firstElementChild.cloneNode(true);
  const fields = document.querySelector(`#${head}-fields`);
  card.id = head;
  card.dataset.rawScore = raw;
  card.querySelector("h2").textContent = fields.dataset.title;
  card.querySelector("form").prepend(fields.content.cloneNode(true));
  const field = card.querySelector("input");
  const guess = GUESSES[head](prediction, field);
  card.querySelector(".value").textContent = guess.headline;
  if (field.type === "range") {
    field.defaultValue = guess.answer;
    field.oninput = () => (card.querySelector("output").value = field.ariaValueText = guess.describe(field.value));
  }
  return { card, guess };
}

function statusText({ status, answer, isRemoval, problem, failures }, guess) {
  if (status === "saved") return `Saved: ${guess.describe(answer).toLowerCase()}.`;
  if (status === "sending") return isRemoval ? "Removing…" : "Saving…";
  if (status === "unsure") return `${problem ?? ""} Your answer may be stored. Please try again. ${triesSoFar(failures)}`;
  return { open: "", skipped: "Skipped.", removed: "Removed." }[status];
}

export function offerGuess(head, onChange) {
  let opened = null; // the form or the choices, if the person has asked for them
  const { record, save, remove, skip } = answerTo(head, () => {
    if (isSettled(record)) opened = null;
    render(record.status === "unsure" ? "long" : "short");
    onChange();
  });
  const { card, guess } = makeCard(head, record);
  const part = (selector) => card.querySelector(selector);
  const [form, choices, change, status] = ["form", ".choices", ".change", ".status"].map(part);

  // A reply calls this too, while the person may be busy with another card. So it never moves the focus.
  function render(pause = "short") {
    // If the card shrank, the next one's buttons would move under the finger.
    const height = card.offsetHeight;
    card.style.minHeight = `${height}px`;
    // One at a time, so that "That's right" is never beside an answer of the person's own.
    const shown = opened ?? (isSettled(record) ? change : choices);
    for (const each of [form, choices, change]) each.hidden = each !== shown;
    form.inert = choices.inert = record.status === "sending";
    if (record.status !== "sending") part(".remove").hidden = !mayBeStored(record);
    status.textContent = statusText(record, guess).trim();
    status.classList.toggle("problem", record.status === "unsure");
    pauseTaps(pause, card.offsetHeight === height ? card : document.body);
  }

  function open(asked) {
    opened = asked;
    render();
    const first = form.querySelector(":checked") ?? form.querySelector("input");
    (opened === form ? first : choices.hidden ? change : part(".wrong")).focus();
  }

  function openForm() {
    form.reset();
    if (record.answer != null) form.elements.answer.value = record.answer;
    form.elements.answer.oninput?.();
    open(form);
  }

  // The control that was used goes away, so the focus moves to the line that says what became of it.
  const act = (action) => (event) => {
    event.preventDefault();
    action();
    status.focus();
  };

  part(".right").onclick = act(() => save(guess.answer));
  part(".skip").onclick = act(skip);
  part(".remove").onclick = act(remove);
  form.onsubmit = act(() => save(guess.read(form.elements.answer.value)));
  part(".wrong").onclick = openForm;
  part(".cancel").onclick = () => open(null);
  change.onclick = () => (mayBeStored(record) ? openForm() : open(choices));
  render();
  return card;
}
