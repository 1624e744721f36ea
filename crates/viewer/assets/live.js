// Keeps a page current by asking for it again, and changing only what differs. Focus, scrolling,
// selected text and half-typed filters all stay. Pages work without it.

const PATIENCE_MS = 10_000;

/**
 * Makes `shown` like `fresh`. What is marked `data-keep` keeps its contents.
 * @param {Node} shown
 * @param {Node} fresh
 */
function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeName !== fresh.nodeName) {
    shown.parentNode?.replaceChild(fresh, shown);
  } else if (!(shown instanceof Element && fresh instanceof Element)) {
    shown.nodeValue = fresh.nodeValue;
  } else if (shown.hasAttribute("data-keep") !== fresh.hasAttribute("data-keep")) {
    shown.replaceWith(fresh);
  } else if (!(shown instanceof HTMLFormElement && shown.contains(document.activeElement))) {
    patchAttributes(shown, fresh);
    if (fresh.hasAttribute("data-keep")) return;
    const [old, wanted] = [[...shown.childNodes], [...fresh.childNodes]];
    wanted.forEach((child, nth) => (old[nth] ? patch(old[nth], child) : shown.append(child)));
    old.slice(wanted.length).forEach((child) => child.remove());
  }
}

/**
 * @param {Element} shown
 * @param {Element} fresh
 */
function patchAttributes(shown, fresh) {
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    // Whether something is unfolded is the reader's choice.
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
}

let updatedAt = new Date();

async function refresh() {
  let trouble = "";
  try {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (!reply.headers.get("Content-Type")?.startsWith("text/html")) throw new Error(reply.statusText);
    const fresh = new DOMParser().parseFromString(await reply.text(), "text/html");
    document.title = fresh.title;
    patch(document.body, fresh.body);
    updatedAt = new Date();
    await draw();
  } catch {
    trouble =
      `Not connected. These figures are from ${updatedAt.toLocaleTimeString()} and may be wrong now. ` +
      "Run checkrein view again, and open the address that it prints.";
  }
  const connection = document.getElementById("connection");
  if (connection && connection.textContent !== trouble) connection.textContent = trouble;
}

/** Waits out the page's interval and, in a hidden tab, until it is looked at again. */
async function pause() {
  const seconds = Number(document.body.dataset.refresh);
  await new Promise((resume) => setTimeout(resume, seconds * 1000));
  if (document.hidden) {
    await new Promise((resume) => document.addEventListener("visibilitychange", resume, { once: true }));
  }
}

/** The chart's library is large, so it is loaded only once a page has a chart. */
async function draw() {
  if (!document.getElementById("chart")) return;
  const { show } = await import("./chart.js");
  show();
}

function keepCurrent() {
  void pause().then(refresh).then(keepCurrent);
}

document.addEventListener("click", async ({ target }) => {
  if (!(target instanceof HTMLElement && target.matches("[data-copy]"))) return;
  await navigator.clipboard.writeText(target.previousElementSibling?.textContent ?? "");
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 1500);
});

void draw();
keepCurrent();
