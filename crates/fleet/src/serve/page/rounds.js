// Orders a round, and shows it until it has a result.

import { api, isRefusal, pause } from "./api.js";
import { fill, number, time } from "./dom.js";

const POLL_MS = 500;
// A controller takes an order within a moment, unless it is in another round.
const SLOW_MS = 5000;

// The order that each status line is about.
const followed = new WeakMap();

// Says something else in `line`, and stops following its round.
export function tell(line, ...children) {
  followed.delete(line);
  fill(line, children);
}

// Resolves when the round has ended, or `line` has been given to something else.
export async function attest(line, order) {
  followed.set(line, order);
  const show = (...children) => followed.get(line) === order && fill(line, children);
  const start = Date.now();
  show("Ordering a round…");
  try {
    const { rounds: ids } = await api("rounds", order);
    const rounds = [];
    while (followed.get(line) === order && rounds.length < ids.length) {
      const round = await look(ids[rounds.length], show);
      if (round?.finished) {
        rounds.push(round);
        continue;
      }
      if (round) show(progress(round, Date.now() - start > SLOW_MS));
      await pause(POLL_MS);
    }
    if (rounds.length === ids.length) show(...result(rounds, order));
  } catch (error) {
    show(`The round failed: ${error.message}`);
  }
}

// The order outlasts a controller that is away, so this does too.
async function look(id, show) {
  try {
    return (await api(`rounds/${id}`)).round;
  } catch (error) {
    if (isRefusal(error)) throw error;
    show(`The round has no result yet. ${error.message}`);
    return null;
  }
}

function progress({ started, verifier }, isSlow) {
  if (started) return "The round is running…";
  return isSlow ? `No controller has taken the round yet. Is one running for verifier ${verifier}?` : "Waiting for a controller…";
}

function result(rounds, { device }) {
  const [trusted, failed, silent] = ["trusted", "failed", "silent"].map((state) => rounds.reduce((sum, round) => sum + round[state], 0));
  const one = trusted ? "a right proof" : failed ? "a wrong proof" : silent ? "no reply" : "it could not be asked";
  const all = `${number(trusted)} trusted, ${number(failed)} failed, ${number(silent)} silent`;
  return [`Result: ${device ? one : all}. `, time(Math.max(...rounds.map((round) => round.finished)))];
}
