// One small client for each protocol. Each resolves once it holds the whole document, and gives
// { socket, nodeCount, create(ids), move(id, x), point(x) }. A moved node or cursor carries a time in x,
// which a client with `onSeen` reports. The others stop parsing, so that the driver stays cheap.
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createTLSchema, InstancePresenceRecordType } from "@tldraw/tlschema";
import * as decoding from "lib0/decoding";
import * as encoding from "lib0/encoding";
import { Packr } from "msgpackr";
import WebSocket from "ws";
import * as Y from "yjs";

const [WIDTH, HEIGHT] = [240, 120];

async function open(url, subprotocol) {
  const socket = new WebSocket(url, subprotocol, { perMessageDeflate: false, maxPayload: 0 });
  await once(socket, "open");
  return socket;
}

function signToken(claims) {
  const parts = [{ alg: "HS256" }, { ...claims, exp: Date.now() / 1000 + 3600 }];
  const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${signed}.${createHmac("sha256", process.env.CANVASBUS_SECRET).update(signed).digest("base64url")}`;
}

const packr = new Packr({ useRecords: false, int64AsType: "number" });
const CODECS = {
  json: { encode: JSON.stringify, decode: JSON.parse },
  msgpack: { encode: (value) => packr.pack(value), decode: (frame) => packr.unpack(frame) },
};

const canvasbus = (format) =>
  async function join({ port, room, name, onSeen }) {
    const { encode, decode } = CODECS[format];
    const socket = await open(`ws://127.0.0.1:${port}/ws/${room}`, `canvasbus.v1.${format}`);
    const send = (message) => socket.send(encode([message]));
    const nodes = new Map();
    send({ type: "hello", create: true, token: signToken({ sub: name, role: "editor", docs: [room] }) });
    await new Promise((joined) => {
      socket.on("message", (frame) => {
        for (const message of decode(frame)) {
          if (Array.isArray(message)) onSeen?.(message[6]);
          else if (message.type === "commit") onSeen?.(message.commands[0].patch?.bounds.minX);
          else if (message.type === "presence") Object.values(message.states).forEach((s) => onSeen?.(s.cursor[0]));
          else if (message.error) throw new Error(message.error.message);
          for (const node of message.nodes ?? []) nodes.set(node.id, node);
          if (message.done) joined();
        }
      });
    });
    let actions = 0;
    const submit = (commands) => send({ type: "submit", actionId: `${name}-${actions++}`, commands });
    const at = (x) => ({ minX: x, minY: x, maxX: x + WIDTH, maxY: x + HEIGHT });
    const card = (id) => ({ type: "create", node: { id, kind: "card", bounds: at(0), payload: { label: "card" } } });
    return {
      socket,
      nodeCount: nodes.size,
      create: (ids) => submit(ids.map(card)),
      move: (id, x) => submit([{ type: "update", id, patch: { bounds: at(x) } }]),
      point: (x) => send({ type: "presence", state: { cursor: [x, x] } }),
    };
  };

const schema = createTLSchema().serialize();
const FRAME = { typeName: "shape", type: "frame", parentId: "page:page", index: "a1", x: 0, y: 0, rotation: 0 };
const FRAME_LOOK = {
  opacity: 1,
  isLocked: false,
  meta: {},
  props: { name: "card", color: "black", w: WIDTH, h: HEIGHT },
};

async function tldraw({ port, room, name, onSeen }) {
  const socket = await open(`ws://127.0.0.1:${port}/${room}`);
  const send = (message) => socket.send(JSON.stringify(message));
  send({ type: "connect", protocolVersion: 8, schema, connectRequestId: name, lastServerClock: 0 });
  const records = new Map(Object.entries(JSON.parse((await once(socket, "message"))[0]).diff));
  setInterval(() => send({ type: "ping" }), 4000).unref();
  socket.on("message", (frame) => {
    for (const { diff = {} } of JSON.parse(frame).data ?? []) {
      for (const [, change] of Object.values(diff)) onSeen?.(change?.x?.[1] ?? change?.cursor?.[1]?.x);
    }
  });
  let clientClock = 0;
  let hasPresence = false;
  const push = (fields) => send({ type: "push", clientClock: clientClock++, ...fields });
  const shape = (id) => [`shape:${id}`, ["put", { id: `shape:${id}`, ...FRAME, ...FRAME_LOOK }]];
  return {
    socket,
    nodeCount: [...records.keys()].filter((id) => id.startsWith("shape:")).length,
    create: (ids) => push({ diff: Object.fromEntries(ids.map(shape)) }),
    move: (id, x) => push({ diff: { [`shape:${id}`]: ["patch", { x: ["put", x], y: ["put", x] }] } }),
    point(x) {
      const cursor = { x, y: x, type: "default", rotation: 0 };
      const first = () =>
        InstancePresenceRecordType.create({
          userId: `user:${name}`,
          userName: name,
          currentPageId: "page:page",
          cursor,
        });
      push({ presence: hasPresence ? ["patch", { cursor: ["put", cursor] }] : ["put", first()] });
      hasPresence = true;
    },
  };
}

const [SYNC, AWARENESS, AUTH] = [0, 1, 2];
const [STATE_VECTOR, STATE, UPDATE] = [0, 1, 2];

async function hocuspocus({ port, room, onSeen }) {
  const socket = await open(`ws://127.0.0.1:${port}/${room}`);
  const write = { number: encoding.writeVarUint, string: encoding.writeVarString, object: encoding.writeVarUint8Array };
  const pack = (...values) => encoding.encode((encoder) => values.forEach((v) => write[typeof v](encoder, v)));
  const send = (...values) => socket.send(pack(room, ...values));
  const doc = new Y.Doc();
  const nodes = doc.getMap("nodes");
  send(AUTH, 0, "token");
  await once(socket, "message");
  send(SYNC, STATE_VECTOR, Y.encodeStateVector(doc));
  await new Promise((joined) => {
    socket.on("message", (frame) => {
      const decoder = decoding.createDecoder(frame);
      decoding.readVarString(decoder);
      const type = decoding.readVarUint(decoder);
      const step = type === SYNC ? decoding.readVarUint(decoder) : null;
      if (step === STATE || step === UPDATE) Y.applyUpdate(doc, decoding.readVarUint8Array(decoder), socket);
      if (step === STATE) joined();
      if (type !== AWARENESS) return;
      const states = decoding.createDecoder(decoding.readVarUint8Array(decoder));
      for (let left = decoding.readVarUint(states); left > 0; left -= 1) {
        decoding.readVarUint(states);
        decoding.readVarUint(states);
        onSeen?.(JSON.parse(decoding.readVarString(states))?.cursor?.[0]);
      }
    });
  });
  if (onSeen) nodes.observeDeep((events) => events.forEach((event) => onSeen(event.target.get("x"))));
  const card = () => new Y.Map(Object.entries({ kind: "card", x: 0, y: 0, w: WIDTH, h: HEIGHT, label: "card" }));
  let isWriting = false;
  let clock = 0;
  return {
    socket,
    nodeCount: nodes.size,
    create(ids) {
      if (!isWriting) doc.on("update", (update, origin) => origin === socket || send(SYNC, UPDATE, update));
      isWriting = true;
      doc.transact(() => ids.forEach((id) => nodes.set(id, card())));
    },
    move: (id, x) => doc.transact(() => ["x", "y"].forEach((axis) => nodes.get(id).set(axis, x))),
    point: (x) => send(AWARENESS, pack(1, doc.clientID, (clock += 1), JSON.stringify({ cursor: [x, x] }))),
  };
}

export const PROTOCOLS = { json: canvasbus("json"), msgpack: canvasbus("msgpack"), tldraw, hocuspocus };
