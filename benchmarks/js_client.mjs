/**
 * CPU time of the JavaScript client alone, on a socket that answers from memory.
 *
 *     node benchmarks/js_client.mjs
 */

import { box, connect, stamp } from "../client_sdk/js/src/index.js";

/** @import { LiveDocument } from "../client_sdk/js/src/index.js" */

const EDITS = 20_000;
const LIMITS = { frameBytes: 8e6, presenceBytes: 16e3, messagesPerSecond: 1e9, heartbeatSeconds: 600 };
const WELCOME = { type: "welcome", history: "h", revision: 0, hash: 0, you: { id: "p", user: "ana" }, limits: LIMITS };

class Hub {
  static latest = new Hub();
  revision = 0;
  /** @type {any[]} */
  heard = [];
  onopen = () => {};
  onmessage = (/** @type {unknown} */ event) => event;
  onerror = this.onmessage;
  onclose = this.onmessage;
  constructor() {
    Hub.latest = this;
  }
  send = (/** @type {string} */ frame) => void this.heard.push(...JSON.parse(frame));
  close() {}
  say = (/** @type {object[]} */ ...messages) => this.onmessage({ data: JSON.stringify(messages) });
  /** @type {(author: string, edit: object) => void} */
  commit = (author, edit) => void this.say({ ...edit, type: "commit", author, revision: ++this.revision });
}

/** @type {(work: () => unknown) => Promise<number>} */
async function microseconds(work) {
  const start = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(start);
  return user + system;
}

/** @param {number} size */
async function measure(size) {
  const nodes = Array.from({ length: size }, (_, at) =>
    stamp({ id: `n${at}`, kind: "card", bounds: box(at, 0, 9, 9) }, "ben"),
  );
  const joining = connect("http://127.0.0.1", "board", { WebSocket: Hub });
  await new Promise(setImmediate);
  const hub = Hub.latest;
  const load = await microseconds(() => hub.say(WELCOME, { type: "snapshot", nodes, done: true }));
  /** @type {LiveDocument} */
  const doc = await joining;
  /** @type {(at: number) => [string, { bounds: import("../client_sdk/js/src/index.js").Bounds }]} */
  const move = (at) => [`n${at % size}`, { bounds: box(at, at, 9, 9) }];

  function remoteEdits(count = EDITS) {
    for (let at = 0; at < count; at++) {
      const [id, patch] = move(at);
      hub.commit("ben", { actionId: "theirs", commands: [{ type: "update", id, patch }] });
    }
  }
  const remote = await microseconds(remoteEdits);
  const local = await microseconds(() => {
    for (let at = 0; at < EDITS; at++) doc.update(...move(at));
  });
  const rebased = await microseconds(() => remoteEdits(EDITS / 10));
  const acknowledged = await microseconds(async () => {
    while (doc.unsaved) {
      await new Promise(setImmediate);
      for (const edit of hub.heard.splice(0)) hub.commit("ana", edit);
    }
  });
  doc.close();
  return {
    "load, per node": load / size,
    "a remote edit": remote / EDITS,
    "a local edit": local / EDITS,
    "a remote edit under 20,000 pending": rebased / (EDITS / 10),
    "an acknowledgement": acknowledged / EDITS,
  };
}

await measure(1000);
for (const size of [200, 20_000, 200_000]) {
  console.log(`${size.toLocaleString("en")} nodes, in microseconds of CPU`);
  for (const [name, cost] of Object.entries(await measure(size)))
    console.log(`  ${name.padEnd(36)}${cost.toFixed(1).padStart(8)}`);
}
