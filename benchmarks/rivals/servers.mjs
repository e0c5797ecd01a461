// Starts a rival on loopback: node servers.mjs NAME PORT FOLDER
import { join } from "node:path";
import { WebSocketServer } from "ws";

const [name, portText, folder] = process.argv.slice(2);
const port = Number(portText);

async function startTldraw(isStored) {
  const { NodeSqliteWrapper, SQLiteSyncStorage, TLSocketRoom } = await import("@tldraw/sync-core");
  const { DatabaseSync } = await import("node:sqlite");
  const rooms = new Map();
  let sessionCount = 0;

  function storageFor(number) {
    const database = new DatabaseSync(join(folder, `room-${number}.sqlite`));
    database.exec("PRAGMA journal_mode = WAL");
    database.exec("PRAGMA synchronous = NORMAL");
    return new SQLiteSyncStorage({ sql: new NodeSqliteWrapper(database) });
  }

  const server = new WebSocketServer({ host: "127.0.0.1", port });
  server.on("connection", (socket, request) => {
    const room = rooms.get(request.url) ?? new TLSocketRoom(isStored ? { storage: storageFor(rooms.size) } : {});
    rooms.set(request.url, room);
    room.handleSocketConnect({ socket, sessionId: String((sessionCount += 1)) });
  });
}

async function startHocuspocus(flushDelay) {
  const { Server } = await import("@hocuspocus/server");
  await new Server({ address: "127.0.0.1", port, flushDelay, quiet: true }).listen();
}

await {
  tldraw: () => startTldraw(false),
  "tldraw-sqlite": () => startTldraw(true),
  hocuspocus: () => startHocuspocus(0),
  "hocuspocus-16ms": () => startHocuspocus(16),
}[name]();
