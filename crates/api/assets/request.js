// A job's request as a value, from which another is made.

export const SIDES = ["a", "b"];
const REDACTED = "[redacted]";

export const isObject = (value) => value != null && Object.getPrototypeOf(value) === Object.prototype;

// Objects are merged at every depth. Any other value replaces the old one, and null removes it.
export function merged(base, changes) {
  const all = new Map(Object.entries(isObject(base) ? base : {}));
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) all.delete(name);
    else if (value !== undefined) all.set(name, isObject(value) ? merged(all.get(name), value) : value);
  }
  return Object.fromEntries(all);
}

// With `a` and `b` in place of their short forms.
export function inFull({ path_a, table_a, path_b, table_b, b_db, ...rest }) {
  return merged(rest, { a: { path: path_a, table: table_a }, b: { path: path_b, table: table_b, ...b_db } });
}

// The request that compares the same again. It belongs to no suite, adds no run to a track, and tells no webhook.
export function repeatOf({ request, result, track, run }) {
  const { source, against, keep, notify, ...rest } = request;
  const sides = source && {
    a: { track, run: result?.inputs.a?.run ?? against ?? (request.gate ? "last_passed" : "previous") },
    b: run ? { track, run } : source,
  };
  // A key that was found might not be found again among fewer rows.
  const on = request.on === "auto" && result?.keys ? result.keys.columns : request.on;
  return merged(inFull(rest), { ...sides, on, labels: request.labels && { suite: null } });
}

// What the server leaves out of the request that it shows, and so cannot be sent again.
export function gapsIn(request) {
  const listed = (value) => (Array.isArray(value) ? value : []);
  const ofSide = (name) => {
    const side = request[name] ?? {};
    const hidden = listed(side.filter).filter((it) => it?.value === REDACTED);
    const whose = name.toUpperCase();
    return [side.columns && !side.rows && `the inline rows of ${whose}`, hidden.map((it) => `the value of ${whose}'s filter on ${it.column}`)];
  };
  const keys = listed(request.accept).some((it) => !it?.keys) && "the accepted keys";
  return [SIDES.map(ofSide), keys].flat(Infinity).filter(Boolean);
}

export const gapsInWords = (gaps) => `The server does not keep ${new Intl.ListFormat("en").format(gaps)}.`;

// The changes that keep only a cluster's rows. Its `conditions` name columns as one side does before its `rename`.
export function narrowing(request, kind, conditions) {
  const renamesOf = (side) => Object.entries(side.rename ?? {});
  const own = new Map(renamesOf(kind === "only_in_b" ? request.b : request.a));
  const ofSide = (side) => {
    const oldNames = new Map(renamesOf(side).map(([old, now]) => [now, old]));
    const translated = (condition) => {
      const shared = own.get(condition.column) ?? condition.column;
      return { ...condition, column: oldNames.get(shared) ?? shared };
    };
    return { filter: [...(side.filter ?? []), ...conditions.map(translated)] };
  };
  return { a: ofSide(request.a), b: ofSide(request.b) };
}

export const foundNoKey = (request, error) => request.on === "auto" && error?.code === "ambiguous_input" && error.detail.includes("`auto`");
