// Which screen is shown, from the start of a visit to its end.

import { isSettled, mayBeStored } from "./answers.js";
import { offerGuess } from "./guesses.js";
import { HEADS, loadModels, request, triesSoFar } from "./network.js";
import { beginPicks, hex, listenForPicks, payload, showQuestion, undoPick } from "./picks.js";
import { pauseTaps } from "./taps.js";
import { enterHistory, listenForBack, remember, startAgain, visit } from "./visit.js";

const pageRelease = document.documentElement.dataset.release;
const byId = (id) => document.getElementById(id);
const records = () => Object.values(visit.survey?.guesses ?? {});

function screen() {
  if (!visit.picks) return "intro";
  if (!visit.finished) return "picking";
  return visit.survey ? "results" : "waiting";
}

function showVisit() {
  const id = screen();
  pauseTaps(id === "results" ? "long" : "short");
  const isNew = byId(id).hidden;
  document.body.dataset.screen = id;
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== id;
  if (id === "picking") showQuestion();
  if (id === "waiting") submit(0);
  if (id === "results") showResults();
  if (!isNew) return;
  byId(id).querySelector("h1").focus();
  scrollTo(0, 0);
}

function showWaiting({ failures, problem }) {
  byId("waiting").querySelector("h1").textContent = problem ? "That did not work" : "Reading your colours…";
  byId("failure").hidden = !failures;
  byId("failure").querySelector(".problem").textContent = problem ? `${problem} ${triesSoFar(failures)}` : "Trying again…";
  byId("retry").disabled = !problem;
  byId("retry").onclick = () => submit(failures);
}

// The same picks and time get the same id, so sending them again stores nothing more.
async function submit(failures) {
  showWaiting({ failures });
  try {
    const submission = { payload: payload(), metadata: { client_submitted_at: visit.finished } };
    const { reply, release } = await request(visit.storedAs ? `survey/${visit.storedAs}` : "survey", submission);
    const models = await loadModels(release ?? pageRelease);
    const guesses = {};
    HEADS.forEach((head, at) => {
      const raw = TreeWalker.score(models[at], reply.features[head]);
      guesses[head] = { raw, prediction: head === "gender" ? TreeWalker.sigmoid(raw) : raw, status: "open" };
    });
    remember({ survey: { id: reply.id, guesses } });
    showVisit();
  } catch (error) {
    showWaiting({ failures: failures + 1, problem: error.message });
    byId("retry").focus();
    pauseTaps();
  }
}

function showResults() {
  byId("winner").style.background = byId("winner-hex").textContent = hex(payload().final);
  byId("cards").replaceChildren(...HEADS.map((head) => offerGuess(head, showTally)));
  showTally();
}

let latestTally = 0;

async function showTally() {
  const turn = ++latestTally;
  // Another last pick brings other guesses, and an answer is stored with the guess that it was given to.
  byId("repick").disabled = records().some(mayBeStored);
  byId("tally").textContent = "";
  if (!records().every(isSettled)) return;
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

function stepForward() {
  enterHistory();
  showVisit();
}

function askToStartAgain() {
  byId("picks-go").hidden = screen() === "results";
  byId("guesses-go").hidden = screen() !== "results";
  byId("unsure-stays").hidden = !records().some((record) => mayBeStored(record) && !isSettled(record));
  byId("ask").showModal();
  pauseTaps();
}

function onBack() {
  if (byId("ask").open) byId("ask").close();
  else if (screen() === "picking") stepBack();
  else askToStartAgain();
}

function start() {
  listenForPicks(() => screen() === "picking" && !byId("ask").open, stepForward);
  listenForBack(onBack);
  byId("start").onclick = () => {
    beginPicks();
    stepForward();
  };
  byId("undo").onclick = byId("repick").onclick = stepBack;
  byId("again").onclick = askToStartAgain;
  byId("clear").onclick = startAgain;
  byId("stay").onclick = () => {
    byId("ask").close();
    pauseTaps();
  };
  byId("start").disabled = false;
  byId("unloaded").remove();
  if (visit.picks) showVisit();
  if (!visit.survey) loadModels(pageRelease).catch(() => {}); // tried again, with a message, when they are needed
}

// Without its styles the colours would be specks, so the page's "not loaded" message stays.
if (getComputedStyle(byId("swatches")).display === "grid") start();
