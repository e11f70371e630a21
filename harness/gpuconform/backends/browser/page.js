// Makes the calls that fixture.py sends, and answers with their value or their first error.

const FILTERS = ["validation", "out-of-memory", "internal"];
// These report no error, or change where errors go.
const UNGUARDED = new Set([
  ...["get", "pushErrorScope", "popErrorScope"],
  ...["collectUncapturedErrors", "takeUncapturedErrors"],
]);

// A call that throws ends its trip, but for these.
const ALWAYS_MADE = new Set(["destroy", ...UNGUARDED]);

// One message's calls. They share a task, unless one of them has to be waited for. A call is
// `early` if Python went on without its answer.
class Trip {
  constructor(blobs) {
    this.blobs = blobs;
    this.answer = {};
    this.bytes = [];
    this.cleanUps = [];
    this.guarded = null;
    this.verdicts = [];
  }

  decode(value) {
    if (value === null) return undefined;
    if (typeof value !== "object") return value;
    if (Array.isArray(value)) return value.map((item) => this.decode(item));
    if (!Array.isArray(value.$)) {
      for (const name in value) value[name] = this.decode(value[name]);
      return value;
    }
    const [tag, detail] = value.$;
    if (tag === "object") return objects.get(detail);
    if (tag === "number") return Number(detail);
    const bytes = this.blobs.subarray(0, detail);
    this.blobs = this.blobs.subarray(detail);
    return bytes;
  }

  // An uncapturederror event may come at any later time, so each call's own error is caught with
  // scopes for the filters that the case has not pushed. Calls that have waited get separate
  // ones, so that an error of theirs is not taken for the last call's.
  guard(state, early) {
    if (this.guarded && state === this.guarded.state && early === this.guarded.early) return;
    this.unguard();
    if (!state) return;
    const wanted = state.collected ? [] : FILTERS;
    const filters = wanted.filter((filter) => !state.filters.includes(filter));
    filters.forEach((filter) => state.device.pushErrorScope(filter));
    this.guarded = { state, early, filters };
  }

  unguard() {
    if (!this.guarded) return;
    const { state, early, filters } = this.guarded;
    const caught = filters.map(() => state.device.popErrorScope()).reverse();
    if (!caught.length) caught.push(state.caughtUp());
    const settled = Promise.all(caught).then(
      (errors) => ({ early, error: errors.find(Boolean) }),
      (error) => ({ lost: `the GPU process does not answer: ${error.message}` }),
    );
    this.verdicts.push(settled);
    this.guarded = null;
  }

  async run(steps) {
    let failure = null;
    for (const [early, number, method, encoded, made, promised] of steps) {
      const object = number ? objects.get(number) : navigator.gpu;
      const state = owners.get(object);
      const args = this.decode(encoded);
      if (method === "drop") args.forEach(drop);
      if (method === "drop" || (failure && !ALWAYS_MADE.has(method))) continue;
      if (method === "destroy" && !object) continue;
      let how = "thrown";
      try {
        this.guard(UNGUARDED.has(method) ? undefined : state, early);
        const own = METHODS[method];
        let value = own ? own(object, state, ...args) : object[method](...args);
        if (promised) {
          value.catch(() => {});
          value = { promise: value };
        } else if (value instanceof Promise) {
          this.unguard();
          how = "rejected";
          value = await value;
        }
        if (made) {
          objects.set(made, value);
          if (state) owners.set(value, state);
        }
        this.answer.value = made ? null : value;
      } catch (error) {
        if (early) this.answer.earlyError ??= report(error, how);
        failure ??= report(error, how);
      }
    }
    this.unguard();
    await this.conclude(failure);
  }

  async conclude(failure) {
    for (const { early, error, lost } of await Promise.all(this.verdicts)) {
      if (error) this.answer[early ? "earlyError" : "error"] ??= report(error, "reported");
      if (lost) this.answer.lost = lost;
    }
    if (failure) this.answer.error ??= failure;
    if (strays.length) this.answer.strays = strays.splice(0);
    if (ownDevice?.lost) this.answer.lost = ownDevice.lost.message;
    for (const [number, view] of views) {
      if (view.buffer.detached) {
        (this.answer.detached ??= []).push(number);
        views.delete(number);
      }
    }
  }
}

// Nothing can use it any more, and the garbage collector does not know what a buffer weighs.
function drop(number) {
  const object = objects.get(number);
  objects.delete(number);
  if (object instanceof GPUBuffer || object instanceof GPUTexture) object.destroy();
}

async function describe(options) {
  const adapter = await navigator.gpu?.requestAdapter(options);
  if (!adapter) return null;
  const { info, limits, features } = adapter;
  return { info: fieldsOf(info), limits: fieldsOf(limits), features: [...features] };
}

async function tryDevice(options) {
  try {
    (await (await navigator.gpu.requestAdapter(options)).requestDevice()).destroy();
    return null;
  } catch (error) {
    return error.message;
  }
}

function pack(answer, pieces) {
  const text = new TextEncoder().encode(JSON.stringify(answer));
  const message = new Uint8Array(pieces.reduce((sum, { length }) => sum + length, 4 + text.length));
  new DataView(message.buffer).setUint32(0, text.length, true);
  let at = 4;
  for (const piece of [text, ...pieces]) {
    message.set(piece, at);
    at += piece.length;
  }
  return message;
}

const socket = new WebSocket(`ws://${location.host}${location.pathname}/socket`);
socket.binaryType = "arraybuffer";
socket.onmessage = async ({ data }) => {
  try {
    const end = 4 + new DataView(data).getUint32(0, true);
    const message = JSON.parse(new TextDecoder().decode(new Uint8Array(data, 4, end - 4)));
    if (message.describe) return socket.send(pack(await describe(message.describe), []));
    if (message.tryDevice) return socket.send(pack(await tryDevice(message.tryDevice), []));
    trip = new Trip(new Uint8Array(data, end));
    await trip.run(message.steps);
    socket.send(pack(trip.answer, trip.bytes));
    trip.cleanUps.forEach((cleanUp) => cleanUp());
    trip = null;
  } catch (error) {
    socket.send(pack({ error: { name: "A bug", message: String(error.stack) } }, []));
  }
};
