// The visit from start to end.

import { offerGuess } from "./guesses.js";
import { HEADS, loadModels, request } from "./network.js";
import { collectPicks, hex } from "./picks.js";

const byId = (id) => document.getElementById(id);
const clicked = (id) => new Promise((resolve) => (byId(id).onclick = resolve));

function show(id) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== id;
  byId(id).querySelector("h1").focus();
}

async function untilItWorks(attempt) {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      byId("failure").hidden = false;
      byId("failure").querySelector(".problem").textContent = error.message;
      byId("retry").focus();
      await clicked("retry");
      byId("failure").hidden = true;
    }
  }
}

async function showTally(surveyId) {
  // The answers are saved by now, so the count is not worth a retry.
  const right = await request(`survey/${surveyId}`).then(({ reply }) => reply.correct_count, () => null);
  byId("done").hidden = false;
  byId("tally").textContent = right === null ? "Thank you!" : `${right} of 3 guesses were close. Thank you!`;
  byId("done").scrollIntoView({ block: "nearest" });
}

const pageRelease = document.documentElement.dataset.release;
loadModels(pageRelease).catch(() => {}); // tried again, with a message, when they are needed

await clicked("start");
show("picking");
const payload = await collectPicks();
const submission = { payload, metadata: { client_submitted_at: Date.now() } };

show("waiting");
const { reply, release } = await untilItWorks(() => request("survey", submission));
const models = await untilItWorks(() => loadModels(release ?? pageRelease));

byId("winner").style.background = byId("winner-hex").textContent = hex(payload.final);
show("results");
const settled = new Set();
const onSettled = (head) => settled.add(head).size === HEADS.length && showTally(reply.id);
HEADS.forEach((head, i) => offerGuess(reply.id, head, TreeWalker.score(models[i], reply.features[head]), onSettled));

await clicked("again");
location.reload();
