// Requests to the server. Those that matter wait out an outage, and the banner says so meanwhile.

import { $ } from "./views.js";

const RETRY_MILLISECONDS = 1000;
let token = "";
let asking = null;
let waiting = 0;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function askForToken() {
  $("login").showModal();
  await new Promise((resolve) => $("login").addEventListener("close", resolve, { once: true }));
  [token, asking] = [$("token").value, null];
}

export async function request(path, body) {
  const raw = body instanceof Blob;
  const headers = { "Content-Type": raw ? "application/octet-stream" : "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  const response = await fetch(path, body === undefined ? { headers } : { method: "POST", headers, body: raw ? body : JSON.stringify(body) });
  if (response.status === 401) {
    await (asking ??= askForToken());
    return request(path, body);
  }
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  throw new Refusal(response.status, detail);
}

// Asks until there is an answer, a refusal, or no more need for one.
export async function insist(path, body, isWanted = () => true) {
  let hasFailed = false;
  try {
    while (isWanted()) {
      try {
        return await (await request(path, body)).json();
      } catch (error) {
        if (error instanceof Refusal && error.status < 500 && error.status !== 429) throw error;
        if (!hasFailed) waiting++;
        hasFailed = true;
        $("outage").hidden = false;
        await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
      }
    }
    return null;
  } finally {
    if (hasFailed && !--waiting) $("outage").hidden = true;
  }
}
