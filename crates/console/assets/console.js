// Keeps the page up to date. Every page and form works without it.

const EVERY_MS = 3000;
const LIVE_PARTS = ["nav", "top", "content"];

const keyOf = (node) => node.id || node.dataset?.key || "";
const isSame = (one, other) => one.nodeName === other.nodeName && keyOf(one) === keyOf(other);
const holdsTyping = (node) => node.matches?.("form[data-touched]") || node.querySelector?.("form[data-touched]");

// A form is never patched: it keeps what was typed, and the digest of what its reader first saw.
function patch(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.data !== fresh.data) shown.data = fresh.data;
    return;
  }
  if (shown.nodeName === "FORM" || shown.isEqualNode(fresh)) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  // Nodes that stay are never moved, since that would take the focus from them.
  let next = shown.firstChild;
  const dropUntil = (end) => {
    while (next !== end) {
      const gone = next;
      next = next.nextSibling;
      if (!holdsTyping(gone)) gone.remove();
    }
  };
  for (const wanted of [...fresh.childNodes]) {
    if (isBlank(wanted) && !(next && isSame(next, wanted))) {
      shown.insertBefore(wanted, next);
      continue;
    }
    const match = find(next, wanted);
    if (!match) {
      shown.insertBefore(wanted, next);
      continue;
    }
    dropUntil(match);
    next = match.nextSibling;
    patch(match, wanted);
  }
  dropUntil(null);
}

const isBlank = (node) => node.nodeType === Node.TEXT_NODE && !node.data.trim();

// Only a node with a key is looked for further on.
function find(from, wanted) {
  for (let node = from; node; node = node.nextSibling) {
    if (isSame(node, wanted)) return node;
    if (!keyOf(wanted) && !isBlank(node)) break;
  }
}

let isLeaving = false;

async function refresh() {
  const offline = document.getElementById("offline");
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(15000) });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (response.redirected) {
      offline.textContent = "You are signed out, so this page is no longer updated.";
      return false;
    }
    if (!response.ok) throw new Error(response.statusText);
    offline.textContent = "";
    if (isLeaving || !getSelection().isCollapsed) return true;
    for (const id of LIVE_PARTS) patch(document.getElementById(id), fresh.getElementById(id));
  } catch {
    if (!isLeaving) offline.textContent = "Ambit cannot be reached. This page may be out of date.";
  }
  return true;
}

async function keepFresh() {
  for (;;) {
    await new Promise((wake) => {
      setTimeout(wake, EVERY_MS);
      document.onvisibilitychange = wake;
    });
    if (!document.hidden && !(await refresh())) return;
  }
}

addEventListener("input", ({ target }) => target.form?.setAttribute("data-touched", ""));

// A second tap must not send a decision twice.
addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.method !== "post" || "download" in event.target.dataset) return;
  if (isLeaving) event.preventDefault();
  isLeaving = true;
  event.target.setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => {
  isLeaving = false;
  document.querySelector("form[aria-busy]")?.removeAttribute("aria-busy");
});

// What was just done is said once, and not again on a reload.
const address = new URL(location);
if (address.searchParams.has("done")) {
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
}

if ("live" in document.body.dataset) keepFresh();
