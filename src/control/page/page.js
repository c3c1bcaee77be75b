// Polls the admin API and keeps the status page in step with it. Elements are updated in place, so that scroll, focus
// and selection survive, and whatever the API says is only ever set as text.
"use strict";

const REFRESH_MS = 1000;
const TIMEOUT_MS = 10000;
const RATE_SECONDS = 10;
const MOST_ROWS = 20;
const MOST_OPEN_POOLS = 4;
const MOST_NAMED_CHANGES = 6;
const HUES = 8;
const MOST_COLOURED = 3 * HUES;
const RADIUS = { arc: 90, move: 110, label: 121 };

// Text

const count = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${(100 * share).toFixed(share > 0 && share < 0.01 ? 2 : 1)}%`;
const rate = (perSecond) => count(Number(perSecond.toFixed(perSecond < 10 ? 1 : 0)));
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

function duration(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.max(0, Math.round(seconds / size))} ${unit}`;
}

function clock(seconds) {
  const date = new Date(1000 * seconds);
  const today = date.toDateString() === new Date().toDateString();
  const day = today ? "" : `${date.toLocaleDateString("en", { month: "short", day: "numeric" })} `;
  return day + date.toLocaleTimeString("en-GB");
}

// Cuts out the middle, since names tend to differ at either end.
function shorten(name, most) {
  const letters = [...name];
  const kept = Math.floor((most - 1) / 2);
  return letters.length <= most ? name : [...letters.slice(0, kept), "…", ...letters.slice(-kept)].join("");
}

// Elements

const fromTemplate = (name) => document.querySelector(`#${name}-template`).content.firstElementChild.cloneNode(true);

function setText(root, texts) {
  for (const [selector, text] of Object.entries(texts)) {
    const element = root.querySelector(selector);
    if (element.textContent !== text) element.textContent = text;
  }
}

const setBar = (bar, part) => bar.style.setProperty("--part", part);

const keyedChildren = new WeakMap();

// Gives `parent` one child for each item, in order. A child lasts for as long as its key does.
function syncChildren(parent, items, keyOf, create, update) {
  const before = keyedChildren.get(parent) ?? new Map();
  const after = new Map(items.map((item) => [keyOf(item), before.get(keyOf(item)) ?? create(item)]));
  for (const [key, child] of before) if (!after.has(key)) child.remove();
  items.forEach((item, index) => {
    const child = after.get(keyOf(item));
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
    update(child, item);
  });
  keyedChildren.set(parent, after);
}

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Backends

// Turns the counters of successive answers into rates.
class Meter {
  #samples = [];

  measure(backends, now) {
    this.#samples.push({ now, backends: new Map(backends.map((backend) => [backend.name, backend])) });
    while (this.#samples.length > 2 && now - this.#samples[1].now >= RATE_SECONDS) this.#samples.shift();
    const [first] = this.#samples;
    const growth = (backend, field) => Math.max(0, backend[field] - (first.backends.get(backend.name)?.[field] ?? 0));
    const total = sum(backends, (backend) => growth(backend, "served"));
    return backends.map((backend) => {
      const served = growth(backend, "served");
      // Only a share that held for the whole time says what to expect, and a few requests say nothing.
      const share = Math.max(backend.share, first.backends.get(backend.name)?.share ?? 1);
      return {
        ...backend,
        rate: now > first.now ? served / (now - first.now) : null,
        load: total ? served / total : null,
        failing: growth(backend, "errors"),
        hot: share > 0 && served > 2 * share * total + 20,
      };
    });
  }
}

// From the worst to the best, which is the order of the list.
const CONDITIONS = [
  { word: "down", sign: "✕", tone: "bad", holds: (backend) => !backend.up && backend.state !== "disabled" },
  { word: "disabled", sign: "■", tone: "warn", holds: (backend) => backend.state === "disabled" },
  { word: "drained", sign: "▽", tone: "warn", holds: (backend) => backend.state === "drain" && backend.drain?.complete },
  { word: "draining", sign: "▼", tone: "warn", holds: (backend) => backend.state === "drain" },
  { word: "ramping", sign: "▲", tone: "busy", holds: (backend) => backend.ramp !== null },
  { word: "failing", sign: "!", tone: "warn", holds: (backend) => backend.failing > 0 },
  { word: "hot", sign: "◆", tone: "warn", holds: (backend) => backend.hot },
  { word: "up", sign: "●", tone: "good", holds: (backend) => !backend.standby },
  { word: "standby", sign: "○", tone: "soft", holds: () => true },
];

const rank = (backend) => CONDITIONS.findIndex((condition) => condition.holds(backend));
const conditionOf = (backend) => CONDITIONS[rank(backend)];

function causeOf(backend) {
  const { drain } = backend;
  const waiting = drain && !drain.complete;
  return [
    backend.cause,
    backend.state_by === "command" && "set by command",
    backend.state_by === "file" && backend.state !== "active" && "set in the file",
    waiting && backend.active > 0 && `waits for ${count(backend.active)} in flight`,
    waiting && drain.quiet_left > 0 && `${duration(drain.quiet_left)} of quiet to go`,
    drain?.complete && "safe to stop",
    backend.ramp !== null && `${Math.floor(100 * backend.ramp)}% of the way`,
    backend.hot && "over twice its share of the load",
  ].filter(Boolean).join(" · ");
}

function updateRow(row, backend, scale, hue) {
  const { word, sign, tone } = conditionOf(backend);
  const notes = [backend.address !== backend.name && backend.address, backend.weight !== 1 && `weight ${backend.weight}`];
  setText(row, {
    ".name": backend.name,
    ".address": notes.filter(Boolean).join(" · "),
    ".state": `${sign} ${word}`,
    ".cause": causeOf(backend),
    ".share": percent(backend.share),
    ".load": backend.load === null ? "–" : percent(backend.load),
    ".rate": backend.rate === null ? "–" : rate(backend.rate),
    ".active": count(backend.active),
    ".waiting": [backend.queued && `${count(backend.queued)} queued`,
      backend.misplaced && `${count(backend.misplaced)} misplaced`].filter(Boolean).join(" · "),
    ".errors": count(backend.errors),
    ".failing": backend.failing ? `${count(backend.failing)} new` : "",
  });
  row.className = hue;
  row.querySelector(".state").className = `state ${tone}`;
  Object.assign(row.querySelector("progress"), { hidden: backend.ramp === null, value: backend.ramp ?? 0 });
  setBar(row.querySelector(".keys"), backend.share / scale);
  setBar(row.querySelector(".traffic"), (backend.load ?? 0) / scale);
}

// The ring. Places on it are in turns, clockwise from the top.

const point = (turn, radius) => [radius * Math.sin(2 * Math.PI * turn), -radius * Math.cos(2 * Math.PI * turn)];

// In two halves, since one SVG arc cannot be a whole circle.
function arcPath(from, to, radius) {
  const sweepTo = (turn) => `A${radius},${radius} 0 0 1 ${point(turn, radius)}`;
  return `M${point(from, radius)}${sweepTo((from + to) / 2)}${sweepTo(to)}`;
}

// One arc for each holder of sample keys, in the pool's order. The holder of unserved keys is null.
function groupIntoArcs(names, holders, earlier) {
  const arcs = new Map([...names, null].map((name) => [name, { name, keys: 0, moved: 0 }]));
  holders.forEach((name, slot) => {
    arcs.get(name).keys += 1;
    if (earlier[slot] !== name) arcs.get(name).moved += 1;
  });
  let passed = 0;
  return [...arcs.values()].filter((arc) => arc.keys).map((arc) => {
    const from = passed / holders.length;
    passed += arc.keys;
    return { ...arc, from, to: passed / holders.length, movedFrom: (passed - arc.moved) / holders.length };
  });
}

// A label that would cover the one before it is left to the arc's tooltip. A port that all share is left out.
function drawLabels(arcs) {
  const port = arcs[0].name?.match(/:\d+$/)?.[0];
  const end = port && arcs.every(({ name }) => name?.endsWith(port) ?? true) ? -port.length : undefined;
  let last = [0, Infinity];
  return arcs.flatMap((arc) => {
    const [x, y] = point((arc.from + arc.to) / 2, RADIUS.label);
    if (arc.to - arc.from < 0.015 || (x < 0 === last[0] < 0 && Math.abs(y - last[1]) < 14)) return [];
    last = [x, y];
    const name = shorten(arc.name?.slice(0, end) ?? "nobody", Math.floor((210 - Math.abs(x)) / 8));
    return shape("text", { x, y: 1.04 * y + 4, "text-anchor": x < 0 ? "end" : "start" }, name);
  });
}

function drawRing(svg, arcs, hueOf) {
  const gap = (arc) => (arcs.length > 1 ? Math.min(0.002, (arc.to - arc.from) / 8) : 0);
  svg.querySelector(".arcs").replaceChildren(...arcs.map((arc, index) => shape("path", {
    d: arcPath(arc.from + gap(arc), arc.to - gap(arc), RADIUS.arc),
    class: arc.name === null ? "nobody" : hueOf(arc.name) || `shade${index % 2}`,
  }, shape("title", {}, `${arc.name ?? "No backend"}: ${plural(arc.keys, "sample key")}`))));
  svg.querySelector(".moves").replaceChildren(...arcs.filter((arc) => arc.moved).map((arc) =>
    shape("path", { d: arcPath(arc.movedFrom, arc.to - gap(arc), RADIUS.move) })));
  svg.querySelector(".labels").replaceChildren(...drawLabels(arcs));
}

// Pools

function updateChange(item, change) {
  // A long list ends with a count of those that it leaves out.
  const unlisted = /^and (\d+) more$/.exec(change.changes.at(-1));
  const more = change.changes.length - MOST_NAMED_CHANGES + (unlisted ? Number(unlisted[1]) - 1 : 0);
  setText(item, {
    "time": clock(change.time),
    ".why": change.cause,
    ".what": change.changes.slice(0, MOST_NAMED_CHANGES).join(", ") + (more > 0 ? ` and ${count(more)} more` : ""),
    ".moved": change.moved === null ? "not measured" : `${percent(change.moved)} moved`,
  });
  setBar(item.querySelector(".bar"), Math.min(1, change.moved ?? 0));
}

class PoolView {
  #meter = new Meter();
  #backends = [];
  #hues = new Map();
  #ring = { holders: null, earlier: null, movedAt: null, ramping: false, drawn: "" };

  constructor(element) {
    this.element = element;
    element.querySelector("input").addEventListener("input", () => this.#showBackends());
  }

  update(pool, now) {
    this.#backends = this.#meter.measure(pool.backends, now);
    this.#assignHues(pool.backends);
    const tally = CONDITIONS.map(() => 0);
    for (const backend of this.#backends) tally[rank(backend)] += 1;
    const present = CONDITIONS.map((condition, index) => ({ ...condition, backends: tally[index] }))
      .filter((condition) => condition.backends);
    syncChildren(this.element.querySelector(".verdict"), present, ({ word }) => word,
      ({ tone }) => Object.assign(document.createElement("span"), { className: tone }),
      (chip, { sign, backends, word }) => { chip.textContent = `${sign} ${count(backends)} ${word}`; });
    setText(this.element, {
      "h2": pool.name,
      ".scheme": `${pool.strict ? "strict " : ""}${pool.algorithm}, keyed by ${pool.key.join(", then ")}`,
      ".fingerprint": pool.fingerprint,
      ".live-fingerprint": pool.live_fingerprint,
      ".headline": rate(sum(this.#backends, (backend) => backend.rate ?? 0)),
    });
    this.#showBackends();
    // Keyed by age, so that a ramp's growing entry and two changes of one instant need no care.
    syncChildren(this.element.querySelector("ol"), [...pool.changes.entries()], ([index]) => pool.changes.length - index,
      () => fromTemplate("change"), (item, [, change]) => updateChange(item, change));
    this.element.querySelector(".no-changes").hidden = pool.changes.length > 0;
  }

  // The API tells who holds each sample key now. What moved is the difference between two answers.
  updateRing(pool, { slots, backends }, now) {
    const ring = this.#ring;
    const holders = slots.map((index) => backends[index] ?? null);
    if (ring.holders?.some((name, slot) => name !== holders[slot])) {
      const ramping = pool.changes[0]?.cause === "ramp";
      if (!(ramping && ring.ramping)) Object.assign(ring, { earlier: ring.holders, movedAt: now });
      ring.ramping = ramping && pool.backends.some((backend) => backend.ramp !== null);
    }
    ring.holders = holders;
    const arcs = groupIntoArcs(backends, holders, ring.earlier ?? holders);
    const drawn = JSON.stringify([arcs, [...this.#hues]]);
    const svg = this.element.querySelector("svg");
    if (drawn !== ring.drawn) drawRing(svg, arcs, (name) => this.#hues.get(name));
    ring.drawn = drawn;
    const moved = sum(arcs, (arc) => arc.moved);
    const caption = `${slots.length} sample keys, grouped by the backend that serves them. ` + (moved
      ? `The outer line marks the ${moved} that moved at ${clock(ring.movedAt)}.`
      : "Keys that move while you watch get an outer line.");
    setText(this.element, { figcaption: caption });
    svg.setAttribute("aria-label", caption);
  }

  // A backend keeps its colour while others come and go. In a large pool colours would tell nothing.
  #assignHues(backends) {
    const names = backends.length > MOST_COLOURED ? [] : backends.map((backend) => backend.name);
    this.#hues = new Map([...this.#hues].filter(([name]) => names.includes(name)));
    const uses = (hue) => [...this.#hues.values()].filter((used) => used === hue).length;
    const palette = Array.from({ length: HUES }, (_, index) => `hue${index}`);
    for (const name of names.filter((name) => !this.#hues.has(name))) {
      this.#hues.set(name, palette.reduce((best, hue) => (uses(hue) < uses(best) ? hue : best)));
    }
  }

  #showBackends() {
    const wanted = this.element.querySelector("input").value.trim().toLowerCase();
    const found = this.#backends.filter((backend) =>
      [backend.name, backend.address ?? "", conditionOf(backend).word].some((text) => text.toLowerCase().includes(wanted)));
    const shown = found.sort((one, other) => rank(one) - rank(other)).slice(0, MOST_ROWS);
    const scale = this.#backends.reduce((most, backend) => Math.max(most, backend.share, backend.load ?? 0), 0) || 1;
    syncChildren(this.element.querySelector("tbody"), shown, (backend) => backend.name, () => fromTemplate("backend"),
      (row, backend) => updateRow(row, backend, scale, this.#hues.get(backend.name) ?? ""));
    const cut = `Showing ${MOST_ROWS} of ${count(found.length)}, trouble first. Filter to find the others.`;
    setText(this.element, { ".rest": found.length > MOST_ROWS ? cut : found.length ? "" : "No backend matches." });
  }
}

// The whole page

const views = new WeakMap();
let lastAnswer = null;

async function get(path) {
  const response = await fetch(`api/v1/${path}`, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(`status ${response.status}`);
  return response.json();
}

const hasBackendDown = (pool) => pool.backends.some(CONDITIONS[0].holds);

function createPool(open) {
  const element = Object.assign(fromTemplate("pool"), { open });
  views.set(element, new PoolView(element));
  return element;
}

// A pool may be removed between the two requests, and then the next refresh drops it.
async function refreshRing(view, pool, now) {
  const ring = await get(`pools/${encodeURIComponent(pool.name)}/ring`).catch(() => null);
  if (ring) view.updateRing(pool, ring, now);
}

function showNotice(text) {
  setText(document, { "#notice": text });
  document.querySelector("#notice").hidden = !text;
}

async function show(status) {
  const { now, pools, last_reload: reload } = status;
  setText(document, {
    "#process": [status.version, status.phase, plural(status.workers, "worker"), `up ${duration(now - status.started)}`]
      .join(" · "),
    "title": pools.some(hasBackendDown) ? "Ringway: backends down" : "Ringway",
  });
  showNotice(reload.ok ? "" : `The last reload was refused. The configuration of ${clock(reload.success_time)} serves on.`);
  syncChildren(document.querySelector("#listeners"), status.listeners, ({ name }) => name, () => fromTemplate("listener"),
    (item, { name, protocol, listen, active }) =>
      setText(item, { bdi: name, span: `${protocol} on ${listen} · ${count(active)} open` }));
  const rings = [];
  syncChildren(document.querySelector("#pools"), pools, (pool) => pool.name,
    (pool) => createPool(pools.length <= MOST_OPEN_POOLS || hasBackendDown(pool)),
    (element, pool) => {
      views.get(element).update(pool, now);
      if (element.open) rings.push(refreshRing(views.get(element), pool, now));
    });
  await Promise.all(rings);
}

function showFailure(error) {
  const age = lastAnswer ? ` What is shown is from ${clock(lastAnswer)}.` : "";
  showNotice(`Cannot reach Ringway (${error.message}).${age} Trying again.`);
  document.title = "Ringway: unreachable";
}

async function refresh() {
  const status = await get("status").catch(showFailure);
  document.body.classList.toggle("stale", !status);
  if (!status) return;
  lastAnswer = status.now;
  await show(status);
}

// A slow answer means a large or busy proxy, which is then asked less often.
async function poll() {
  const began = performance.now();
  try {
    if (!document.hidden) await refresh();
  } finally {
    setTimeout(poll, Math.min(TIMEOUT_MS, Math.max(REFRESH_MS, 4 * (performance.now() - began))));
  }
}

poll();
