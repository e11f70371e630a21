// The page's WebGPU objects, and the fixture's methods on them.

const objects = new Map(); // by the number that Python gave each
const owners = new WeakMap(); // each object's DeviceState
const mappings = new WeakMap(); // each buffer's latest Mapping
const views = new Map(); // mapped ranges of which Python holds a copy
const strays = []; // errors that came outside any call
let viewCount = 0;
let ownDevice = null; // the first, which is the fixture's
let trip = null;

function report(error, how) {
  const name = error instanceof GPUError ? error.constructor.name : error.name;
  return { name, message: error.message, reason: error.reason, how };
}

class DeviceState {
  constructor(device) {
    this.device = device;
    this.filters = []; // of the case's own scopes
    this.collected = null;
    this.lost = null;
    this.destroyed = false;
    device.lost.then((info) => (this.lost = info));
    device.addEventListener("uncapturederror", (event) => {
      event.preventDefault();
      (this.collected ?? strays).push(report(event.error, "reported"));
    });
  }

  // The GPU process answers in order, so by now it has dealt with every earlier call.
  async caughtUp() {
    this.device.pushErrorScope("internal");
    await this.device.popErrorScope();
  }

  // Events and `lost` come in tasks of their own, which may trail the answer to a later call.
  async eventsDelivered() {
    await this.caughtUp();
    await this.device.queue.onSubmittedWorkDone();
    await new Promise((done) => setTimeout(done));
  }
}

function mappingOf(buffer) {
  return mappings.get(buffer) ?? new Mapping(buffer, 0);
}

function lend(memory) {
  views.set(++viewCount, memory);
  return viewCount;
}

// The calls that JavaScript lacks, or that need more than passing on. Each gets its object, that
// object's DeviceState, and then the arguments.
const METHODS = {
  async requestAdapter(gpu, _, options) {
    const adapter = await gpu.requestAdapter(options);
    if (!adapter) throw new Error("the browser no longer offers the adapter");
    return adapter;
  },
  async requestDevice(adapter, _, descriptor) {
    const state = new DeviceState(await adapter.requestDevice(descriptor));
    owners.set(state.device, state);
    ownDevice ??= state;
    return state.device;
  },
  get(object, state, name) {
    if (name === "lost") return lossOf(state);
    if (name === "features") return [...object.features];
    return name === "limits" ? fieldsOf(object.limits) : object[name];
  },
  destroy(object, state) {
    state.destroyed ||= object === state.device;
    object.destroy();
  },
  settle: (device, state) => (state.destroyed ? null : device.queue.onSubmittedWorkDone()),
  pushErrorScope(device, state, filter) {
    device.pushErrorScope(filter);
    state.filters.push(filter);
  },
  async popErrorScope(device, state) {
    state.filters.pop();
    const error = await device.popErrorScope();
    return error && report(error, "reported");
  },
  collectUncapturedErrors(_, state) {
    state.collected = [];
  },
  async takeUncapturedErrors(_, state) {
    await state.eventsDelivered();
    const errors = state.collected ?? [];
    state.collected = null;
    return errors;
  },
  createBufferWithData(device, _, { data, ...rest }) {
    const size = wholeWords(data.length);
    const buffer = device.createBuffer({ ...rest, size, mappedAtCreation: true });
    new Uint8Array(buffer.getMappedRange()).set(data);
    buffer.unmap();
    return buffer;
  },
  async readBuffer(queue, { device }, buffer, offset = 0, size = 0) {
    size ||= buffer.size - offset;
    const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
    const staging = device.createBuffer({ size, usage });
    trip.cleanUps.push(() => staging.destroy());
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(buffer, offset, staging, 0, size);
    queue.submit([encoder.finish()]);
    await staging.mapAsync(GPUMapMode.READ);
    trip.bytes = [new Uint8Array(staging.getMappedRange())];
  },
  mapAsync(buffer, _, mode, offset = 0, size = undefined) {
    const mapped = buffer.mapAsync(mode, offset, size);
    return mapped.then(() => void mappings.set(buffer, new Mapping(buffer, offset, size)));
  },
  createBuffer(device, _, descriptor) {
    const buffer = device.createBuffer(descriptor);
    if (descriptor.mappedAtCreation) mappings.set(buffer, new Mapping(buffer, 0));
    return buffer;
  },
  getMappedRange(buffer, _, offset, size) {
    trip.bytes = [new Uint8Array(mappingOf(buffer).take(offset, size))];
    return lend(trip.bytes[0]);
  },
  readMapped(buffer, _, offset, size, copy = true) {
    trip.bytes = mappingOf(buffer).pieces(offset, size);
    if (copy) trip.bytes = trip.bytes.map((piece) => piece.slice());
    return copy ? null : lend(trip.bytes[0]);
  },
  writeMapped: (buffer, _, data, offset) => mappingOf(buffer).write(data, offset),
  writeView: (_buffer, _, number, data) => views.get(number).set(data),
  setBindGroup(pass, _, index, group, offsets = [], ...part) {
    if (part.length) offsets = Uint32Array.from(offsets);
    pass.setBindGroup(index, group ?? null, offsets, ...part);
  },
  wait: ({ promise }) => promise,
};

async function lossOf(state) {
  await state.eventsDelivered();
  if (state.destroyed) {
    await Promise.race([state.device.lost, new Promise((done) => setTimeout(done, 5000))]);
  }
  return state.lost?.reason;
}

function fieldsOf(object) {
  const fields = {};
  for (const name in object) fields[name] = object[name];
  return fields;
}
