// Requests to the box. Each has a deadline, and each failure has a message for the operator.
//
// The token is kept in localStorage. A cookie would also go to every other port of the same host.

const TOKEN_KEY = `kgwatch token ${location.pathname}`;
const ANSWER_MS = 6000;
const MEDIA_MS = 30000;

export class ApiError extends Error {
  /** `status` is 0 if the box did not answer. */
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

export const token = {
  get: () => localStorage.getItem(TOKEN_KEY),
  set: (value) => localStorage.setItem(TOKEN_KEY, value),
  clear: () => localStorage.removeItem(TOKEN_KEY),
};

async function failure(response) {
  const { error } = await response.json().catch(() => ({}));
  if (error) return new ApiError(error, response.status);
  return new ApiError(`The proxy cannot reach the box (HTTP ${response.status}).`);
}

async function request(path, read, deadlineMs, body) {
  // A header holds bytes, so the token goes as UTF-8.
  const bytes = String.fromCharCode(...new TextEncoder().encode(token.get() ?? "none"));
  try {
    const response = await fetch(new URL(path, location.origin + location.pathname), {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${bytes}`, "Content-Type": "application/json" },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(deadlineMs),
    });
    if (!response.ok) throw await failure(response);
    return await read(response);
  } catch (error) {
    if (error instanceof ApiError) throw error;
    const late = ["TimeoutError", "AbortError"].includes(error.name);
    throw new ApiError(late ? "The box does not answer." : "The box is down, or out of reach.");
  }
}

const withQuery = (path, query) => (query ? `${path}?${new URLSearchParams(query)}` : path);

export const get = (path, query) =>
  request(withQuery(`api/${path}`, query), (response) => response.json(), ANSWER_MS);

export const post = (path, body) =>
  request(`api/${path}`, (response) => response.json(), ANSWER_MS, body);

export const getBlob = (path, query) =>
  request(withQuery(path, query), (response) => response.blob(), MEDIA_MS);

/** What to say of a change that failed. Without an answer, it may still have arrived. */
export const notSaved = (what, error) =>
  error.status
    ? `${what} was not saved. ${error.message}`
    : `${what} may not be saved. ${error.message} Try again.`;
