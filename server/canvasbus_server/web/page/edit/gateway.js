/** A prompt with no bot to take it: this tab asks the server's model gateway, and plans again if it is disturbed. */

import { DisconnectedError, docPath, enclose, newId, RevisionConflictError, StorageError } from "canvasbus";

/** @import { Bounds, Task } from "canvasbus" */
/** @import { Editor } from "./editor.js" */
/** @typedef {{ url: string, model: string, key?: string }} Endpoint */
/** @typedef {{ prompt: string, selectedIds?: string[], region?: Bounds, endpoint?: Endpoint }} Request */

const MAX_PLANS = 5;
const MAX_SENDS = 5;

/** @type {(milliseconds: number) => Promise<void>} */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds * (1 + Math.random())));

/**
 * Reports its progress in the form of a task. It never rejects.
 * @type {(editor: Editor, request: Request, report: (progress: Partial<Task>) => void, signal: AbortSignal) => Promise<void>}
 */
export async function planThroughGateway(editor, request, report, signal) {
  for (let attempt = 1; ; attempt++) {
    const chosen = editor.scene.figuresOf(request.selectedIds ?? []);
    const area = chosen.length ? enclose(chosen.map(({ box }) => box)) : request.region;
    report({ status: "thinking", area });
    try {
      const { revision, label } = await commitPlan(editor, await askForPlan(editor, request, signal));
      return report({ status: "done", revision, detail: label });
    } catch (error) {
      if (signal.aborted) return report({ status: "cancelled" });
      const detail = /** @type {Error} */ (error).message;
      if (!(error instanceof RevisionConflictError) || attempt === MAX_PLANS)
        return report({ status: "failed", detail });
      report({ status: "replanning", detail, area });
      await pause(600);
    }
  }
}

/** @type {(editor: Editor, request: Request, signal: AbortSignal) => Promise<object>} */
async function askForPlan({ doc }, request, signal) {
  if (doc.status !== "live") throw new DisconnectedError("the connection is down");
  await doc.flush();
  const expectedRevision = doc.revision;
  const watch = doc.watch(expectedRevision, {
    nodes: request.selectedIds,
    regions: request.region && [request.region],
  });
  const stale = new AbortController();
  void watch.conflict.then((conflict) => stale.abort(conflict));
  const body = { documentId: doc.id, expectedRevision, ...request };
  const options = { signal: AbortSignal.any([signal, stale.signal]) };
  return doc.http.call("POST", "/api/canvas-agent/plan", body, options).finally(watch.stop);
}

/**
 * An answer that was lost is asked for again under the same action id, so the plan commits at most once.
 * @type {(editor: Editor, reply: object) => Promise<{ revision: number, label?: string }>}
 */
async function commitPlan({ doc }, reply) {
  const body = { ...reply, actionId: newId() };
  for (let sends = 1; ; sends++) {
    try {
      return await doc.http.call("POST", docPath(doc.id, "/replies"), body);
    } catch (error) {
      if (!(error instanceof DisconnectedError || error instanceof StorageError) || sends === MAX_SENDS) throw error;
      await pause(500 * sends);
    }
  }
}
