/** What a real hub will not do on demand, with scripted sockets and a mock clock. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { box, connect } from "../src/index.js";

/** @import { TestContext } from "node:test" */

const settle = () => new Promise(setImmediate);
const NODE = { id: "a", kind: "card", bounds: box(0, 0, 1, 1), rotation: 0, zIndex: 0, payload: {}, createdBy: "ana" };
const LIMITS = { frameBytes: 1e6, presenceBytes: 1e3, messagesPerSecond: 1e3, heartbeatSeconds: 20 };
const WELCOME = { type: "welcome", history: "h", revision: 5, hash: 7, you: { id: "p", user: "ana" }, limits: LIMITS };
const SNAPSHOT = { type: "snapshot", nodes: [NODE], done: true };
const RESUMED = { ...WELCOME, resumed: true };

/** @type {(context: TestContext, token?: import("../src/index.js").TokenSource) => Promise<any>} */
async function joined(context, token = "t") {
  context.mock.timers.enable({ apis: ["setTimeout"] });
  /** @type {any[]} */
  const sockets = [];
  class Scripted {
    /** @type {any[]} */
    sent = [];
    onopen = () => {};
    onmessage = (/** @type {unknown} */ event) => event;
    onerror = this.onmessage;
    onclose = this.onmessage;
    constructor() {
      sockets.push(this);
      queueMicrotask(() => this.onopen());
    }
    send = (/** @type {string} */ frame) => void this.sent.push(...JSON.parse(frame));
    close() {}
  }
  const server = {
    sockets,
    heard: () => sockets.at(-1).sent,
    async say(/** @type {object[]} */ ...messages) {
      await settle();
      sockets.at(-1).onmessage({ data: JSON.stringify(messages) });
      await settle();
    },
    /** Returns how many milliseconds the client waited before coming back. */
    async cut(code = 1006) {
      await settle();
      const count = sockets.length;
      sockets.at(-1).onclose({ code });
      let waited = 0;
      for (; sockets.length === count && waited < 20_000; waited += 10) await server.wait(10);
      return waited;
    },
    async wait(/** @type {number} */ milliseconds) {
      context.mock.timers.tick(milliseconds);
      await settle();
    },
  };
  const joining = connect("http://hub.test/prefix/", "board", { token, WebSocket: Scripted });
  await server.say(WELCOME, SNAPSHOT);
  return { doc: await joining, server };
}

test("backoff grows with jitter, and resets only after a welcome with no storage error", async (context) => {
  const { server } = await joined(context);
  const waits = [];
  for (let tries = 0; tries < 10; tries++) waits.push(await server.cut(1013));
  assert.ok(waits[0] <= 100 && waits[9] >= 1250 && waits[9] <= 5000, String(waits));
  assert.ok(new Set(waits.slice(7)).size > 1);
  await server.say(RESUMED, { type: "rejected", actionId: "1", error: { code: "storage", message: "" } });
  assert.ok((await server.cut()) >= 1250);
  await server.say(RESUMED);
  assert.ok((await server.cut()) <= 100);
});

test("resends are announced in order, with the latest edit that committed", async (context) => {
  const { doc, server } = await joined(context);
  for (const zIndex of [1, 2, 3]) doc.update("a", { zIndex });
  await server.say();
  const [, first, second, third] = server.heard();
  await server.cut();
  doc.update("a", { zIndex: 4 });
  await server.say({ ...RESUMED, revision: 6 }, { ...second, type: "commit", author: "ana", revision: 6 });
  assert.deepEqual(server.heard().slice(1, 4), [
    { type: "resending", actionIds: [first.actionId, second.actionId, third.actionId] },
    { ...first, sentAt: 5 },
    { ...third, sentAt: 5 },
  ]);
});

test("after a storage error the edit is sent again, and a duplicate acknowledges it", async (context) => {
  const { doc, server } = await joined(context);
  const verdict = doc.update("a", { zIndex: 1 });
  await server.say();
  const sent = server.heard()[1];
  await server.say({ type: "rejected", actionId: sent.actionId, error: { code: "storage", message: "" } });
  await server.cut(1013);
  assert.equal(doc.nodes.get("a").zIndex, 1);
  await server.say({ ...WELCOME, revision: 9 }, { ...SNAPSHOT, nodes: [{ ...NODE, zIndex: 2 }] });
  assert.deepEqual(server.heard()[0].position, { history: "h", revision: 5, hash: 7 });
  assert.deepEqual(server.heard()[2], { ...sent, sentAt: 5 });
  await server.say({ ...sent, type: "commit", author: "ana", revision: 6, duplicate: true });
  assert.deepEqual([(await verdict).revision, doc.revision, doc.nodes.get("a").zIndex], [6, 9, 2]);
});

test("a reset of history is reported, and old revision numbers are not trusted", async (context) => {
  const { doc, server } = await joined(context);
  const onReload = context.mock.fn();
  doc.on("reload", onReload);
  await server.cut();
  const undo = doc.undo(4);
  doc.submit([{ type: "delete", id: "a" }], { expectedRevision: 5 });
  await server.say({ ...WELCOME, history: "other", reset: true }, SNAPSHOT);
  await assert.rejects(undo, { code: "revision_conflict" });
  assert.deepEqual(onReload.mock.calls[0].arguments, [{ reset: true }]);
  assert.deepEqual([server.heard().length, server.heard()[1].afterReset], [2, true]);
});

test("news of a task's progress does not hide the refusal of a cancel", async (context) => {
  const { doc, server } = await joined(context);
  const refused = assert.rejects(doc.desk.cancel("t"), { code: "forbidden" });
  const error = { code: "forbidden", message: "" };
  await server.say({ type: "task", task: { id: "t", status: "thinking" } }, { type: "error", ref: "t", error });
  await refused;
});

test("half a snapshot changes nothing", async (context) => {
  const { doc, server } = await joined(context);
  await server.cut();
  await server.say({ ...WELCOME, revision: 9 }, { type: "snapshot", nodes: [{ ...NODE, id: "b" }], done: false });
  await server.cut();
  assert.deepEqual([[...doc.nodes.keys()], server.heard()[0].position.revision], [["a"], 5]);
});

test("a silent socket is pinged and then replaced", async (context) => {
  const { doc, server } = await joined(context);
  for (let tick = 0; tick < 3; tick++) await server.wait(10_000);
  assert.deepEqual([server.heard().at(-1), doc.status], [{ type: "ping" }, "live"]);
  await server.wait(10_000);
  assert.equal(doc.status, "connecting");
});

test("an expired token is replaced, and pending edits are kept", async (context) => {
  const { doc, server } = await joined(context, ({ expired }) => (expired ? "new" : "old"));
  doc.delete("a");
  await server.cut(4001);
  await server.say({ type: "error", error: { code: "unauthenticated", message: "", expired: true } });
  await server.cut(4401);
  await server.say(RESUMED);
  assert.deepEqual([server.heard()[0].token, server.heard()[2].type, doc.unsaved], ["new", "submit", 1]);
});

test("a final close fails what is pending, with the server's reason", async (context) => {
  const { doc, server } = await joined(context);
  const verdict = doc.delete("a");
  await server.say({ type: "error", error: { code: "forbidden", message: "no longer" } });
  await server.cut(4403);
  await assert.rejects(verdict, /no longer/);
  assert.throws(() => doc.delete("a"), /no longer/);
  assert.deepEqual([doc.status, doc.nodes.size, server.sockets.length], ["closed", 1, 1]);
});
