// Requests to the page's own server. Paths are relative, so a proxy may serve it under any path.

/** `status` is the HTTP status, or 0 if no answer came. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** The address of a path. It starts from the origin, since fetch refuses one that holds a password. */
export function address(path, query = {}) {
  const url = new URL(path, location.origin + location.pathname);
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  return url;
}

/** The answer: parsed if it is JSON, and else a Blob. `body` is sent as JSON. Throws an `ApiError`. */
export async function request(path, { method = "GET", query, body, seconds = 10 } = {}) {
  let response, content;
  try {
    response = await fetch(address(path, query), {
      method,
      headers: { "Content-Type": "application/json", "X-Requested-With": "fetch" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(1000 * seconds),
    });
    const isJson = response.headers.get("Content-Type") === "application/json";
    content = await (isJson ? response.json() : response.blob());
  } catch {
    throw new ApiError(0, "edgecount does not answer");
  }
  if (response.ok) return content;
  const cause = response.status === 401 ? "sign in again" : `the answer has HTTP status ${response.status}`;
  throw new ApiError(response.status, content.error ?? cause);
}
