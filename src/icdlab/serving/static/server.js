// Requests to the server. Those that matter wait out an outage, and the banner says so meanwhile.

import { $ } from "./views.js";

const RETRY_MILLISECONDS = 1000;
const DOWN = $("outage").textContent;
const STRANGER = "The server at this address is not the one that this tab belongs to, so nothing is sent to it. Start the same command again, or open the address that yours printed.";

// The secret of `icdlab review` is kept for this tab and this port only. A cookie would go to every port of the host.
function keepSecret(address) {
  const found = address.match(/[#?]token=([^&\s]+)/);
  if (found) sessionStorage.setItem("secret", decodeURIComponent(found[1]));
  return Boolean(found);
}

if (keepSecret(location.href)) history.replaceState(null, "", location.pathname);
const secret = sessionStorage.getItem("secret");
let token = secret ?? "";
let asking = null;
let waiting = 0;

window.onhashchange = () => {
  if (!keepSecret(location.href)) return;
  history.replaceState(null, "", location.pathname);
  if (sessionStorage.getItem("secret") !== secret) location.reload(); // it is another queue
};

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function askForToken() {
  $("login").showModal();
  await new Promise((resolve) => $("login").addEventListener("close", resolve, { once: true }));
  if (keepSecret($("token").value)) return new Promise(() => location.reload());
  [token, asking] = [$("token").value.trim(), null];
}

// Whenever the server is down, any user of the machine may take its port. So it proves that it has the secret first.
async function recogniseServer() {
  const [challenge, bytes] = [crypto.randomUUID(), (text) => new TextEncoder().encode(text)];
  const key = await crypto.subtle.importKey("raw", bytes(secret), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const signature = new Uint8Array(await crypto.subtle.sign("HMAC", key, bytes(challenge)));
  const expected = Array.from(signature, (byte) => byte.toString(16).padStart(2, "0")).join("");
  const response = await fetch(`review/proof?challenge=${challenge}`);
  if ((await response.json().catch(() => null)) === expected) {
    if (!sessionStorage.getItem("secret")) sessionStorage.setItem("secret", secret);
    return;
  }
  if (response.status >= 500) throw new Refusal(503, DOWN); // a proxy's answer
  // A reload would run that server's own page, which could read what the tab keeps.
  if (sessionStorage.getItem("secret") === secret) sessionStorage.removeItem("secret");
  throw new Refusal(503, STRANGER);
}

export async function request(path, body) {
  if (secret && isSecureContext) await recogniseServer();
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
        $("outage").textContent = error.message === STRANGER ? STRANGER : DOWN;
        $("outage").hidden = false;
        await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
      }
    }
    return null;
  } finally {
    if (hasFailed && !--waiting) $("outage").hidden = true;
  }
}
