// Refreshes croft's widgets, and takes them off the page when it cannot. Glance reads this as a part of its
// configuration, so it must hold no dollar sign.
const interval = 10000;
const live = ".widget.live";
// The markup that each widget last had from the server.
const shown = new WeakMap();
let refreshed = Date.now();
let busy = false;

function withhold(message, action) {
  const widgets = [...document.querySelectorAll(live)];
  for (const widget of widgets) {
    const line = document.createElement("p");
    if (widget === widgets[0]) {
      line.className = action ? "size-h3 color-negative" : "size-h3";
      line.append(message, " ");
      line.append(Object.assign(document.createElement("a"), {
        href: location.pathname, className: "color-primary", textContent: action,
      }));
    } else {
      line.append("Not known.");
    }
    if (shown.get(widget) !== line.outerHTML) {
      shown.set(widget, line.outerHTML);
      widget.querySelector(".widget-content").replaceChildren(line);
    }
  }
}

function show(markup) {
  const widgets = document.querySelectorAll(live);
  const fresh = new DOMParser().parseFromString(markup, "text/html").querySelectorAll(live);
  const titles = (list) => [...list].map((widget) => widget.querySelector("h2").textContent).join();
  if (titles(fresh) !== titles(widgets)) {
    withhold("This page has changed.", "Reload");
    return;
  }
  widgets.forEach((widget, i) => {
    if (shown.get(widget) !== fresh[i].innerHTML) {
      shown.set(widget, fresh[i].innerHTML);
      widget.replaceChildren(...fresh[i].childNodes);
    }
  });
}

async function refresh() {
  if (document.hidden || !document.querySelector(live)) return;
  // The tab was hidden, or the device asleep.
  if (!busy && refreshed && Date.now() - refreshed > 3 * interval) withhold("Checking…", "");
  if (busy) return;
  busy = true;
  try {
    const response = await fetch("/api/pages/" + pageData.slug + "/content/", {
      redirect: "manual", cache: "no-store", signal: AbortSignal.timeout(2 * interval),
    });
    if (response.status === 401 || response.type === "opaqueredirect") {
      refreshed = 0;
      withhold("Your login has ended, so this page cannot refresh.", "Sign in");
    } else if (response.ok) {
      show(await response.text());
      refreshed = Date.now();
    } else {
      throw new Error(response.statusText);
    }
  } catch {
    refreshed = 0;
    withhold("This page cannot refresh: the platform is down, or out of reach.", "Reload");
  } finally {
    busy = false;
  }
}

setInterval(refresh, interval);
document.addEventListener("visibilitychange", refresh);
addEventListener("online", refresh);
