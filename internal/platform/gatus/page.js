// Names what fails at the top of the status page, and has Gatus load its results again when that changes. By itself,
// Gatus does so every five minutes, and tells only the console when it cannot.
const interval = 10000;
// Gatus goes on serving results when it can store no new ones.
const freshFor = 50000;
const notice = Object.assign(document.createElement("div"), { id: "notice", role: "alert" });
document.body.prepend(notice);
let said = null;

function describe(endpoints, now) {
  const newest = (endpoint) => endpoint.results?.at(-1);
  const failing = new Map();
  // A component's own probe comes before its route's, and says more.
  for (const endpoint of endpoints.toSorted((a, b) => (a.group === "routes") - (b.group === "routes"))) {
    const result = newest(endpoint);
    if (!result || result.success || failing.has(endpoint.name)) continue;
    const state = result.conditionResults?.[1]?.condition.match(/\(([a-z0-9 ]+)\) == ready/)?.[1];
    failing.set(endpoint.name, endpoint.group === "routes" ? "its route fails" : state ?? "down");
  }
  if (!endpoints.some((endpoint) => now - Date.parse(newest(endpoint)?.timestamp) < freshFor)) {
    return { text: "There are no recent results. Gatus has just started, or cannot write to PostgreSQL.", alone: true };
  }
  return { text: [...failing].map(([name, state]) => name + ": " + state).join(" · ") };
}

async function ask() {
  try {
    // Gatus's own page asks for the same, and so gets what its cache holds now.
    const response = await fetch("/api/v1/endpoints/statuses?page=1&pageSize=50", {
      redirect: "manual", cache: "no-store", signal: AbortSignal.timeout(interval),
    });
    if (response.ok) return describe(await response.json(), Date.parse(response.headers.get("Date")));
    if (response.status === 401 || response.type === "opaqueredirect") {
      return { text: "Your login has ended, so this page cannot refresh.", action: "Sign in", alone: true };
    }
    if (response.status === 500) {
      const text = "PostgreSQL is down, or refuses Gatus, which keeps its results there. Run croft status.";
      return { text, alone: true };
    }
  } catch {
    // The last line says so.
  }
  return { text: "This page cannot refresh: Gatus or PostgreSQL is down, or out of reach.", alone: true };
}

async function refresh() {
  if (document.hidden) return;
  const { text, action, alone = false } = await ask();
  if (text === said) return;
  if (said !== null) document.querySelector('button[title="Refresh data"]')?.click();
  said = text;
  notice.classList.toggle("alone", alone);
  notice.textContent = text;
  if (action) {
    notice.append(" ", Object.assign(document.createElement("a"), { href: location.pathname, textContent: action }));
  }
}

refresh();
setInterval(refresh, interval);
document.addEventListener("visibilitychange", refresh);
