// A person's answer to one guess, and what the server is known to hold of it.
//
// The visit has a record for each guess, whose `status` is one of these:
//   open               nothing has been sent
//   sending, unsure    a request is on its way, or got no reply; the server may hold anything that was sent
//   saved              the server holds `answer`
//   skipped, removed   it holds nothing from this tab

import { request } from "./network.js";
import { remember, visit } from "./visit.js";

const OVERTAKEN = 409;

export const isSettled = ({ status }) => ["saved", "skipped", "removed"].includes(status);
export const mayBeStored = ({ status }) => ["sending", "unsure", "saved"].includes(status);

function body(head, prediction, answer) {
  if (head === "gender") return { pred_prob: prediction, confirmed_label: answer };
  return { pred_value: prediction, confirmed_value: answer };
}

export function answerTo(head, onChange) {
  const { id, guesses } = visit.survey;
  const record = guesses[head];
  if (record.status === "sending") record.status = "unsure"; // the page was reloaded meanwhile

  function update(changes) {
    Object.assign(record, changes);
    remember({});
    onChange();
  }

  // The time lets the server drop a request that a later one has overtaken.
  async function send(answer, status, sentAt = Math.max(Date.now(), (record.sentAt ?? 0) + 1)) {
    update({ status: "sending", isRemoval: answer === null, sentAt });
    try {
      await request(`survey/${id}/${head}`, { ...body(head, record.prediction, answer), client_sent_at: sentAt });
    } catch (error) {
      if (status !== "skipped" || error.status !== OVERTAKEN) {
        return update({ status: "unsure", problem: error.message, failures: (record.failures ?? 0) + 1 });
      }
    }
    update({ status, answer, problem: null, failures: 0 });
  }

  return {
    record,
    save: (answer) => send(answer, "saved"),
    remove: () => send(null, "removed"),
    // It takes back only this tab's own request: an answer that a copy of the tab has sent since overtakes it.
    skip: () => (mayBeStored(record) ? send(null, "skipped", record.sentAt + 1) : update({ status: "skipped" })),
  };
}
