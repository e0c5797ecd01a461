/** Against the real hub that pytest starts. */

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { box, connect, docPath, newId, RevisionConflictError, UndoConflictError } from "../src/index.js";

/** @import { TestContext } from "node:test" */
/** @import { Command, LiveDocument } from "../src/index.js" */

const { HUB_URL = "", HUB_SECRET = "" } = process.env;
const card = (id = "a", x = 0) => ({ id, kind: "card", bounds: box(x, 0, 10, 10) });

function token(sub = "ana", role = "editor", seconds = 600) {
  const parts = [{ alg: "HS256" }, { sub, role, docs: ["*"], exp: Date.now() / 1000 + seconds }];
  const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${signed}.${createHmac("sha256", HUB_SECRET).update(signed).digest("base64url")}`;
}

/**
 * Clients of one new document, which close when the test ends.
 * @type {(context: TestContext, ...tokens: import("../src/index.js").TokenSource[]) => Promise<LiveDocument[]>}
 */
async function join(context, ...tokens) {
  const [id, docs] = [`doc-${newId()}`, /** @type {LiveDocument[]} */ ([])];
  context.after(() => docs.forEach((doc) => doc.close()));
  for (const token of tokens) docs.push(await connect(HUB_URL, id, { token, create: true }));
  return docs;
}

/** @param {() => unknown} condition */
async function until(condition) {
  for (let tries = 0; !condition(); tries++) {
    assert.ok(tries < 3000, `${condition} never held`);
    await sleep(10);
  }
}

test("an edit shows at once, and then everywhere", async (context) => {
  const [ana, ben] = await join(context, token(), token("ben"));
  const saved = ana.create(card("__proto__"));
  assert.deepEqual([ana.nodes.size, ana.confirmed.size, ana.unsaved], [1, 0, 1]);
  await ben.waitForRevision((await saved).revision);
  assert.deepEqual(ben.nodes, ana.nodes);
  assert.equal(ben.nodes.get("__proto__")?.createdBy, "ana");
  assert.equal((await ana.http.call("GET", docPath(ana.id))).revision, 1);
});

test("a refused edit is rolled back and reported, awaited or not", async (context) => {
  const [, viewer] = await join(context, token(), token("vic", "viewer"));
  const codes = /** @type {string[]} */ ([]);
  viewer.on("rejected", ({ code }) => codes.push(code));
  void viewer.create(card());
  await assert.rejects(viewer.create(card("b")), { name: "ForbiddenError" });
  assert.deepEqual([viewer.nodes.size, codes], [0, ["forbidden", "forbidden"]]);
});

test("bad input is named, and the next edit lands", async (context) => {
  const [ana] = await join(context, token());
  await ana.create(card());
  /** @param {unknown} value */
  const write = (value) => ana.update("a", { payload: { value } });
  assert.throws(() => write([1, NaN]), { code: "invalid", path: "commands[0].patch.payload.value[1]" });
  assert.throws(() => write(new Map()), /Map is not a JSON value/);
  assert.throws(() => write("é".repeat(ana.limits.frameBytes / 2)), { code: "too_large" });
  assert.throws(() => ana.submit([], { actionId: "" }), { path: "actionId" });
  await assert.rejects(write("\ud800"), { code: "invalid" });
  await assert.rejects(ana.update("a", /** @type {any} */ ({ colour: "red" })), { path: "commands[0].patch.colour" });
  await assert.rejects(ana.http.call("GET", docPath("absent")), { name: "NotFoundError" });
  assert.equal((await write(1)).revision, 2);
  assert.deepEqual(ana.nodes, ana.confirmed);
});

test("a join that cannot work fails with its cause", async () => {
  await assert.rejects(connect(HUB_URL, "absent", { token: token() }), { code: "not_found" });
  await assert.rejects(connect(HUB_URL, "absent", { token: "nonsense" }), { code: "unauthenticated" });
  await assert.rejects(connect(HUB_URL, "absent", { token: () => token("ana", "editor", -5) }), /expired/);
  await assert.rejects(connect(`${HUB_URL}/elsewhere`, "absent", { token: token() }), { code: "disconnected" });
  await assert.rejects(connect("localhost:1", "absent"), { path: "url" });
});

test("through many dropped sockets every edit lands once, in order", async (context) => {
  const docs = await join(context, token(), token("ben"), token("cai"));
  await docs[0].create(card());
  const verdicts = docs.map(() => /** @type {Promise<{ revision: number }>[]} */ ([]));
  for (let step = 0; step < 300; step++) {
    const at = step % 3;
    verdicts[at].push(docs[at].update("a", { payload: { [`by${at}`]: step } }));
    await sleep(step % 4);
    if (step % 17 === 0) docs[at].reconnect();
  }
  for (const own of verdicts) {
    const revisions = (await Promise.all(own)).map(({ revision }) => revision);
    assert.deepEqual(
      revisions,
      revisions.toSorted((a, b) => a - b),
    );
  }
  for (const doc of docs) {
    await doc.waitForRevision(301);
    assert.deepEqual([doc.revision, doc.nodes.get("a")?.payload], [301, { by0: 297, by1: 298, by2: 299 }]);
  }
});

test("a burst is paced under the rate limit", async (context) => {
  const [ana] = await join(context, token());
  await Promise.all(Array.from({ length: ana.limits.messagesPerSecond * 1.3 }, (_, at) => ana.create(card(`n${at}`))));
  assert.equal(ana.confirmed.size, ana.limits.messagesPerSecond * 1.3);
});

test("a token function keeps the document open past a token's life", async (context) => {
  let asked = 0;
  const [ana] = await join(context, () => token("ana", "editor", ++asked === 1 ? 1 : 600));
  await sleep(1200);
  assert.equal((await ana.create(card())).revision, 1);
  assert.ok(asked > 1);
});

test("undo spares a colleague's work", async (context) => {
  const [ana, ben] = await join(context, token(), token("ben"));
  await ana.create(card());
  const commit = await ana.update("a", { payload: { fill: "red", label: "Ana's" } });
  await ben.update("a", { payload: { label: "Ben's" } });
  await assert.rejects(ana.undo(), (error) => error instanceof UndoConflictError && error.changes[0].author === "ben");
  await ana.undo(commit, { partial: true });
  assert.deepEqual(ana.nodes.get("a")?.payload, { label: "Ben's" });
  await ana.redo();
  assert.deepEqual(ana.nodes.get("a")?.payload, { label: "Ben's", fill: "red" });
});

test("presence survives a reconnect and ends with the client", async (context) => {
  const [ana, ben] = await join(context, token(), token("ben"));
  ana.setPresence({ cursor: [1, 2] });
  ana.reconnect();
  await until(() => ben.peers.get(ana.me.id)?.state.cursor);
  assert.deepEqual([ben.peers.size, ana.peers.size], [1, 0]);
  ana.close();
  await until(() => !ben.peers.size);
});

test("a task is watched, proposed and accepted", async (context) => {
  const [ana, bot] = await join(context, token(), token("bot", "agent"));
  await assert.rejects(ana.desk.assign("Tidy"), { code: "not_found" });
  await ana.create(card());
  bot.setPresence({ acceptsTasks: true });
  await until(() => ana.peers.size);
  const { id } = await ana.desk.assign("Tidy", { selected: ["a"] });
  await until(() => bot.desk.tasks.has(id));

  const { conflict } = bot.watch(1, { nodes: ["a"] });
  await ana.update("a", { bounds: box(50, 0, 10, 10) });
  assert.ok((await conflict) instanceof RevisionConflictError);

  const commands = /** @type {Command[]} */ ([{ type: "delete", id: "a" }]);
  const proposal = await bot.desk.propose({ commands, expectedRevision: 2, taskId: id });
  await until(() => ana.desk.proposals.has(proposal.id));
  const { revision } = await ana.desk.accept(proposal.id);
  bot.desk.report(id, "done", { revision });
  assert.equal((await ana.desk.outcome(id)).revision, 3);
  assert.deepEqual([ana.nodes.size, ana.desk.tasks.size, ana.desk.proposals.size], [0, 0, 0]);
});
