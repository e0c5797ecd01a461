import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as client from "../src/index.js";
import { Replica } from "../src/replica.js";

/** @type {(path: string | URL) => any} */
const read = (path) => JSON.parse(readFileSync(path, "utf8"));
/** @param {string} name */
const shared = (name) => read(new URL(`../../../tests/vectors/${name}`, import.meta.url));
/** @param {client.CanvasNode[]} nodes */
const byId = (nodes) => new Map(nodes.map((node) => [node.id, node]));
const { GENERATED_VECTORS } = process.env;
const generated = GENERATED_VECTORS ? read(GENERATED_VECTORS) : { stories: [], errors: {} };

for (const { name, nodes, commands, result, error } of shared("commands.json")) {
  test(name, () => {
    const after = byId(nodes);
    const run = () => client.runCommands(client.stamped(commands, "me"), (id) => after.get(id));
    if (error) return assert.throws(run, error);
    for (const [id, node] of run()) node ? after.set(id, node) : after.delete(id);
    assert.deepEqual(after, byId(result));
  });
}

for (const { name, steps } of [...shared("replicas.json"), ...generated.stories]) {
  // Several steps can pass between two looks at the view, as when a frame holds many commits.
  for (const stride of [1, 4]) {
    test(`${name}, read every ${stride} steps`, () => {
      const [replica, mirror] = [new Replica(), new Map()];
      for (const [at, step] of steps.entries()) {
        if (step.load) replica.load(step.load);
        else if (step.predict) replica.predict(step.predict, client.stamped(step.commands, "me"));
        else if (step.confirm) replica.confirm(client.stamped(step.confirm, "me"), step.acknowledges);
        else replica.forget(step.forget);
        if (at % stride) continue;
        assert.deepEqual(replica.nodes, byId(step.view), `the view after step ${at}`);
        for (const id of replica.takeChanges())
          replica.nodes.has(id) ? mirror.set(id, replica.nodes.get(id)) : mirror.delete(id);
        assert.deepEqual(mirror, replica.nodes, `the changes of step ${at}`);
      }
    });
  }
}

for (const [code, name] of Object.entries(generated.errors)) {
  test(`${code} has its class`, () => {
    assert.equal(Object(client)[name].code, code);
    if (code !== "disconnected") assert.equal(client.errorFromWire({ code, message: "" }).name, name);
  });
}
