// Speaks the protocol for an adapter in JavaScript: node worker.js ADAPTER OPTIONS_JSON
//
// The adapter exports functions that are named as the operations, and constants. It declines with
// `throw { unsupported: REASON }`.
//
// A package.json above this file could make it either kind of module, so it uses only what both kinds have.

const CONSTANTS = [
  "FAMILIES", "COVARIANCE_TYPES", "TRANSITIONS", "DTYPE", "END", "MISSING", "LIMITS", "BRIDGES", "CONVENTIONS",
  "TIMEOUT",
];
const NOT_FINITE = new Map([["inf", Infinity], ["-inf", -Infinity], ["nan", NaN]]);
const [file, settings] = process.argv.slice(2);

// Labels stay as they are, even one that reads "inf".
function read(value, key) {
  if (typeof value === "string") return NOT_FINITE.get(value) ?? value;
  if (value === null || typeof value !== "object" || key === "states" || key === "symbols") return value;
  if (Array.isArray(value)) return value.map((item) => read(item));
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, read(item, name)]));
}

// JSON.stringify would lose infinities, NaN and the sign of zero, and make an object of a typed array.
function write(value) {
  if (typeof value === "bigint") return String(value);
  if (typeof value === "number") {
    if (!Number.isFinite(value)) return value > 0 ? '"inf"' : value < 0 ? '"-inf"' : '"nan"';
    return Object.is(value, -0) ? "-0.0" : Number.isSafeInteger(value) ? String(value) : value.toExponential();
  }
  if (value === null || typeof value !== "object") return JSON.stringify(value) ?? "null";
  if (value.toJSON) return write(value.toJSON());
  if (value[Symbol.iterator]) return `[${Array.from(value, write)}]`;
  const members = Object.entries(value).filter(([, item]) => item !== undefined);
  return `{${members.map(([name, item]) => `${JSON.stringify(name)}:${write(item)}`)}}`;
}

async function load() {
  const { pathToFileURL } = await import("node:url");
  const exported = await import(pathToFileURL(file));
  const adapter = Object(exported.default); // all that CommonJS exports; an ES module may have both kinds
  for (const name of Object.keys(exported).filter((name) => name !== "default" && !(name in adapter))) {
    Reflect.set(adapter, name, exported[name]);
  }
  await adapter.configure?.(JSON.parse(settings));
  return adapter;
}

async function versions(names) {
  const [fs, path] = [await import("node:fs"), await import("node:path")];
  const { createRequire } = await import("node:module");
  const found = {};
  for (const name of names) {
    // A package may hide its package.json from `require`.
    const folders = createRequire(path.resolve(file)).resolve.paths(name) ?? [];
    const manifest = folders.map((folder) => path.join(folder, name, "package.json")).find(fs.existsSync);
    if (manifest) found[name] = JSON.parse(fs.readFileSync(manifest, "utf8")).version;
  }
  return { ...found, node: process.versions.node };
}

async function declare(adapter, operations) {
  const offered = operations.filter((name) => typeof adapter[name] === "function");
  const misspelt = {};
  for (const name in adapter) {
    const meant = name.replace(/(?<=[a-z])[A-Z]/g, "_$&").toLowerCase();
    if (typeof adapter[name] === "function" && operations.includes(meant) && !offered.includes(meant)) {
      misspelt[name] = meant;
    }
  }
  return {
    protocol: 1,
    operations: Object.fromEntries(offered.map((name) => [name, adapter.OPTIONS?.[name] ?? []])),
    ...Object.fromEntries(CONSTANTS.map((name) => [name.toLowerCase(), adapter[name]])),
    misspelt,
    packages: await versions(adapter.PACKAGES ?? []),
  };
}

// Whether all that was given is still there. A field that was added, such as a cache, does no harm.
function isKept(before, now) {
  if (before === null || typeof before !== "object") return Object.is(before, now);
  if (!Array.isArray(before)) return Object.keys(before).every((name) => isKept(before[name], now?.[name]));
  return before.length === now?.length && before.every((item, n) => isKept(item, now[n]));
}

async function call(adapter, request) {
  const given = () => [request.model, request.arguments, request.options ?? {}].map((part) => read(part));
  const [[model, values, options], before] = [given(), given()];
  const last = adapter.OPTIONS?.[request.operation] ? [options] : [];
  const value = await adapter[request.operation](model, ...Object.values(values), ...last);

  const [was, now] = [{ ...before[1], ...before[2], model: before[0] }, { ...values, ...options, model }];
  const mayTrain = "sequences" in values || "batch" in values; // and so may update the model in place
  const lent = ["sequence", "sequences", "batch", "inputs", ...(mayTrain ? [] : ["model"])];
  return { value: value ?? null, modified: lent.filter((name) => !isKept(was[name], now[name])) };
}

function failure(error) {
  if (error?.unsupported) return { unsupported: String(error.unsupported) };
  const isTheirs = (line) => !line.includes("node:internal") && !line.includes(process.argv[1]);
  const traceback = String(error?.stack ?? "").split("\n").filter(isTheirs).join("\n");
  return { error: { type: error?.name ?? "Error", message: String(error?.message ?? error), traceback } };
}

async function serve() {
  const { createInterface } = await import("node:readline");
  const send = process.stdout.write.bind(process.stdout); // before the adapter can silence it
  let adapter;
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, ...request } = JSON.parse(line);
    let reply;
    try {
      if (request.operation === "hello") {
        adapter = await load();
        reply = write({ id, value: await declare(adapter, request.operations) });
      } else {
        reply = write({ id, ...(await call(adapter, request)) });
      }
    } catch (error) {
      reply = write({ id, ...failure(error) });
    }
    await new Promise((sent) => send(`\n${reply}\n`, sent)); // the first newline ends whatever the adapter printed
  }
  process.exit(); // the adapter may have left a timer running
}

serve();
