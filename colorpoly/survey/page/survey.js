// Which screen is shown, from the start of a visit to its end.

import { offerGuess } from "./guesses.js";
import { HEADS, loadModels, request } from "./network.js";
import { beginPicks, hex, listenForPicks, payload, showQuestion, undoPick } from "./picks.js";
import { pauseTaps } from "./taps.js";
import { remember, startAgain, visit } from "./visit.js";

const pageRelease = document.documentElement.dataset.release;
const byId = (id) => document.getElementById(id);

function show(id) {
  if (!byId(id).hidden) return;
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== id;
  byId(id).querySelector("h1").focus();
}

function showVisit() {
  pauseTaps();
  for (const id of ["restart", "give-up", "again"]) byId(id).textContent = "Start again";
  if (!visit.picks) show("intro");
  else if (!visit.finished) {
    show("picking");
    showQuestion();
  } else if (!visit.survey) submit();
  else showResults();
}

// The same picks and time get the same id, so sending them again stores nothing more.
async function submit() {
  show("waiting");
  const heading = byId("waiting").querySelector("h1");
  heading.textContent = "Reading your colours…";
  heading.focus();
  byId("failure").hidden = true;
  try {
    const submission = { payload: payload(), metadata: { client_submitted_at: visit.finished } };
    const { reply, release } = await request("survey", submission);
    const models = await loadModels(release ?? pageRelease);
    const guesses = {};
    HEADS.forEach((head, at) => {
      const raw = TreeWalker.score(models[at], reply.features[head]);
      guesses[head] = { raw, prediction: head === "gender" ? TreeWalker.sigmoid(raw) : raw };
    });
    remember({ survey: { id: reply.id, guesses } });
    showResults();
  } catch (error) {
    heading.textContent = "That did not work";
    byId("failure").hidden = false;
    byId("failure").querySelector(".problem").textContent = error.message;
    byId("retry").focus();
    pauseTaps();
  }
}

function showResults() {
  byId("winner").style.background = byId("winner-hex").textContent = hex(payload().final);
  byId("cards").replaceChildren(...HEADS.map((head) => offerGuess(head, showTally)));
  show("results");
  showTally();
  pauseTaps("long");
}

let latestTally = 0;

async function showTally() {
  const records = Object.values(visit.survey.guesses);
  const turn = ++latestTally;
  // Another last pick makes another survey, and an answer would stay behind with this one.
  byId("repick").disabled = records.some((record) => record.mayBeStored);
  byId("tally").textContent = "";
  if (!records.every((record) => record.outcome)) return;
  // The answers are saved by now, so the count is not worth a retry.
  const right = await request(`survey/${visit.survey.id}`).then(({ reply }) => reply.correct_count, () => null);
  if (turn !== latestTally) return;
  byId("tally").textContent = right === null ? "Thank you!" : `${right} of 3 guesses were close. Thank you!`;
}

function stepBack() {
  if (visit.picks.length) undoPick();
  else remember({ picks: null });
  showVisit();
}

// With an entry of the visit's own in the history, the browser's Back undoes a pick and does not leave.
function stepForward() {
  if (!history.state) history.pushState("visit", "");
  showVisit();
}

function onHistory() {
  if (history.state || byId("picking").hidden) return;
  stepBack();
  if (visit.picks) history.forward();
}

// It asks first if picks would be lost, or an answer that the person may not want would stay stored.
function onStartAgain({ target }) {
  const isSafe = visit.survey && Object.values(visit.survey.guesses).every((one) => one.outcome || !one.mayBeStored);
  if (isSafe || target.textContent !== "Start again") return startAgain();
  target.textContent = "Really start again?";
  pauseTaps("long");
}

function start() {
  listenForPicks(stepForward);
  addEventListener("popstate", onHistory);
  byId("start").onclick = () => {
    beginPicks();
    stepForward();
  };
  byId("undo").onclick = byId("repick").onclick = stepBack;
  byId("retry").onclick = submit;
  byId("restart").onclick = byId("give-up").onclick = byId("again").onclick = onStartAgain;
  byId("start").disabled = false;
  byId("unloaded").remove();
  if (visit.picks) showVisit();
  if (!visit.survey) loadModels(pageRelease).catch(() => {}); // tried again, with a message, when they are needed
}

// Without its styles the colours would be specks, so the page's "not loaded" message stays.
if (getComputedStyle(byId("swatches")).display === "grid") start();
