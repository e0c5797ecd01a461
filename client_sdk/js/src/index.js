export { box, enclose, footprint, touches } from "./bounds.js";
export { patched, runCommands, stamp, stamped, targetOf } from "./commands.js";
export { isOpen } from "./desk.js";
export { LiveDocument, connect } from "./document.js";
export * from "./errors.js";
export { HttpClient, docPath } from "./http.js";
export * from "./types.js";
export { newId } from "./values.js";
