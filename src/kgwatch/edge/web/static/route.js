// The address holds all of a view's state: #/VIEW[/EVENT][?FILTERS].

export function route() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split(/\?(.*)/);
  const [view, event] = path.split("/");
  return { view: view || "events", event: event || null, query: new URLSearchParams(query) };
}

/** The present address, with these parts changed. */
export function address(changes) {
  const { view, event, query } = { ...route(), ...changes };
  const filters = String(new URLSearchParams(query));
  return `#/${view}${event ? `/${event}` : ""}${filters ? `?${filters}` : ""}`;
}

export const go = (changes) => location.assign(address(changes));

/** As `go`, but Back does not return to the present address. */
export const replace = (changes) => location.replace(address(changes));
