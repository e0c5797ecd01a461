// Runs one workload against one server and prints its figures as JSON: node drive.mjs JOB_AS_JSON
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { PROTOCOLS } from "./clients.mjs";

const job = JSON.parse(process.argv[2]);
const join = (room, name, onSeen) => PROTOCOLS[job.protocol]({ port: job.port, room, name, onSeen });
const now = () => performance.now();
const quantile = (values, share) => Float64Array.from(values).sort()[Math.floor(values.length * share)] ?? 1e9;
const WARM_UP = 1500;

/** Milliseconds on a processor, over every thread of the server's processes. */
function serverCpu() {
  const threads = job.pids.flatMap((pid) => readdirSync(`/proc/${pid}/task`).map((id) => `/proc/${pid}/task/${id}`));
  return threads.reduce((sum, path) => sum + parseInt(readFileSync(`${path}/schedstat`, "utf8")) / 1e6, 0);
}

/** Edits or cursor moves on a fixed schedule. Latency runs from when one was due to when a watcher has it. */
async function steady({ rooms, clients, writers, seconds, hertz = 30, cursors = false }) {
  const latencies = [];
  const sockets = [];
  const actions = [];
  let [from, to] = [Infinity, Infinity];
  const onSeen = (due) => due >= from && due < to && latencies.push(now() - due);

  async function fill(room) {
    for (let seat = 0; seat < clients; seat += 1) {
      const name = `${room}-c${seat}`;
      const client = await join(room, name, seat === 0 ? onSeen : undefined);
      const stream = client.socket._socket;
      sockets.push(stream);
      if (seat > 0) stream.removeAllListeners("data").on("data", () => {});
      if (seat === 0 || seat > writers) continue;
      if (!cursors) client.create([`n${seat}`]);
      actions.push({ order: Math.random(), act: cursors ? client.point : (due) => client.move(`n${seat}`, due) });
    }
  }
  for (let first = 0; first < rooms; first += 20) {
    await Promise.all(Array.from({ length: Math.min(20, rooms - first) }, (_, n) => fill(`r${first + n}`)));
  }
  actions.sort((a, b) => a.order - b.order);
  await sleep(500);

  const sample = () => ({
    server: serverCpu(),
    driver: process.cpuUsage(),
    bytes: sockets.reduce((n, s) => n + s.bytesRead, 0),
  });
  const [start, gap] = [now(), 1000 / hertz / actions.length];
  [from, to] = [start + WARM_UP, start + WARM_UP + seconds * 1000];
  let [sent, before] = [0, null];
  while (now() < to) {
    before ??= now() >= from ? sample() : null;
    for (const limit = Math.min(now(), to); start + sent * gap < limit; sent += 1) {
      actions[sent % actions.length].act(start + sent * gap);
    }
    await sleep(1);
  }
  const [after, edits] = [sample(), actions.length * hertz * seconds];
  const driver = process.cpuUsage((before ??= after).driver);
  await sleep(400);
  return {
    seen: latencies.length / edits,
    p50: quantile(latencies, 0.5),
    p99: quantile(latencies, 0.99),
    cpuPerEdit: ((after.server - before.server) * 1000) / edits,
    server: (after.server - before.server) / seconds / 1000,
    driver: (driver.user + driver.system) / seconds / 1e6,
    bytes: (after.bytes - before.bytes) / edits / clients,
  };
}

/** One edit at a time on a quiet server, timed from its send to another client. */
async function idle({ edits }) {
  const latencies = [];
  await join("r", "watcher", (sent) => sent > 0 && latencies.push(now() - sent));
  const writer = await join("r", "writer");
  writer.create(["n"]);
  for (let n = 0; n < edits; n += 1) await sleep(40).then(() => writer.move("n", now()));
  return { p50: quantile(latencies, 0.5) };
}

/** From dialling to holding every node, decoded. */
async function joining({ nodes, joins }) {
  const author = await join("r", "author");
  for (let n = 0; n < nodes; n += 500) author.create(Array.from({ length: 500 }, (_, k) => `node-${n + k}`));
  async function joinOnce() {
    const started = now();
    const client = await join("r", "reader");
    client.socket.close();
    return client.nodeCount === nodes ? now() - started : null;
  }
  while ((await joinOnce()) === null) await sleep(200);
  await sleep(1000);
  const [times, before] = [[], serverCpu()];
  while (times.length < joins) times.push(await joinOnce());
  return { time: quantile(times, 0.5), cpu: (serverCpu() - before) / joins };
}

/** Resident memory for each silent client, in rooms of 100. */
async function memory({ clients }) {
  const resident = () => Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${job.pids[0]}/status`, "utf8"))[1]) * 1024;
  await join("warm", "first");
  const before = resident();
  for (let room = 0; room < clients / 100; room += 1) {
    await Promise.all(Array.from({ length: 100 }, (_, seat) => join(`r${room}`, `c${seat}`)));
  }
  await sleep(1000);
  return { bytes: (resident() - before) / clients };
}

console.log(JSON.stringify(await { steady, idle, joining, memory }[job.workload](job)));
process.exit(0);
