// Calls the controller with this tab's token.

const TIMEOUT_MS = 30000;

export const hasToken = () => Boolean(sessionStorage.token);
export const forgetToken = () => sessionStorage.removeItem("token");
export const pause = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

export function keepToken(token) {
  sessionStorage.token = encodeURIComponent(token.trim());
}

// An error has the answer's `status`, or 0 if there was no answer.
export async function api(path, body) {
  let response, answer;
  try {
    response = await fetch(`api/v1/${path}`, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${sessionStorage.token}` },
      body: body && JSON.stringify({ version: 1, ...body }),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    answer = await response.json();
  } catch {
    throw Object.assign(new Error("The controller does not answer."), { status: 0 });
  }
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

// Whether the fault is the request's, and not the controller's or the network's.
export const isRefusal = (error) => error.status >= 400 && error.status < 500;
