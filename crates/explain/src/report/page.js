"use strict";
// Every name is the program's own text, so nothing here parses HTML. Times are in microseconds.

const data = JSON.parse(document.getElementById("data").textContent);
const KINDS = { load: "loading", link: "verifying and linking", init: "static initialisers", miss: "failed searches", wait: "waiting" };
const PAGE_SIZE = 200;
const RANKED = 8;

const byId = id => document.getElementById(id);
const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const count = (number, one, many) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
const duration = time => time >= 1e6 ? `${(time / 1e6).toFixed(2)} s` : `${(time / 1e3).toFixed(time < 1e4 ? 2 : 0)} ms`;
const lastPart = path => path.replace(/^.*\/(?=.)/, "");
const simpleName = name => name.replace(/^.*\./, "");

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function button(label, title, action) {
  return Object.assign(make("button", "name", label), { title, onclick: action });
}

const row = (cells, className) => make("tr", className, ...cells.map(cell => make("td", "", cell)));

const loaders = new Map(data.loaders.map(loader => [loader.id, loader]));
const loaderName = id => loaders.get(id)?.name ?? "a forgotten loader";
const spans = [];

function span(kind, fields, item) {
  if (!fields) return null;
  const [thread, start, total, own] = fields;
  spans.push({ kind, thread, start, total, own, item });
  return spans[spans.length - 1];
}

const classes = data.classes.map(([name, loader, source, state, size, checksum, load, link, init, nested, unloaded, lines]) => {
  const item = { name, loader: loaderName(loader), source: data.strings[source], state: data.strings[state], size, checksum, nested, unloaded, lines };
  if (unloaded !== null) item.state += ", unloaded";
  return Object.assign(item, { load: span("load", load, item), link: span("link", link, item), init: span("init", init, item) });
});
const misses = data.misses.map(([name, loader, fields, needer]) => {
  const item = { name, loader: loaderName(loader), source: "", state: "not found", needer: data.strings[needer] };
  return Object.assign(item, { load: span("miss", fields, item) });
});
for (const [name, fields] of data.waits) span("wait", fields, classes.find(item => item.name === name) ?? { name });

function showStory(item) {
  if (!item.load) return;
  const when = ({ thread, start, total, own }) => `at ${duration(start)} on thread "${data.threads[thread]}", in ${duration(total)}` +
    (total - own > 10 ? ` (${duration(own)} without other classes)` : "");
  const lines = [];
  for (let index = 0; index < item.lines?.length; index += 2) lines.push(item.lines.slice(index, index + 2).map(it => data.strings[it]));
  const rows = item.needer ? [["needed by", item.needer], ["loader asked", item.loader], ["searched", when(item.load)]] : [
    ["defined by", item.loader],
    ["from", `${item.source}: ${count(item.size, "byte", "bytes")}, CRC-32 ${item.checksum.toString(16).padStart(8, "0")}`],
    ...lines.slice(0, 2),
    ["loaded", when(item.load)],
    item.link && ["linked", when(item.link)],
    item.init && ["initialised", when(item.init)],
    ...lines.slice(2),
    item.unloaded !== null && ["unloaded", `at ${duration(item.unloaded)}`],
  ];
  const dialog = byId("story");
  dialog.querySelector("h2").replaceChildren(item.name, make("small", "", item.state));
  dialog.querySelector("table").replaceChildren(...rows.filter(Boolean).map(cells => row(cells)));
  dialog.showModal();
}

function showFindings() {
  const describe = ({ severity, kind, title, rows, notes, fixes }, index) => {
    const lines = [...rows.map(([label, ...cells]) => row([label, cells.join("  ")])),
      ...notes.map(note => row(["note", note])), ...fixes.map(fix => row(["fix", fix], "fix"))];
    const details = make("details", `finding ${severity}`, make("summary", "", make("b", "", `${severity}[${kind}]`), title), make("table", "", ...lines));
    details.open = index === 0 && severity !== "note";
    return details;
  };
  const all = data.findings.map(describe);
  const shown = Math.min(5, data.findings.filter(finding => finding.severity !== "note").length);
  const rest = all.splice(shown);
  if (!shown) all.push(make("p", "muted", "No linkage errors, deadlocks or leaked loaders."));
  if (rest.length) {
    const label = shown ? count(rest.length, "more finding", "more findings") : `${count(rest.length, "note", "notes")} on how dependencies initialise`;
    all.push(make("details", "", make("summary", "muted", label), ...rest));
  }
  byId("findings").append(...all);
}

function bar(parts, whole, element = make("div", "bar")) {
  for (const [kind, time] of parts) element.appendChild(make("div", kind)).style.width = `${100 * time / whole}%`;
  return element;
}

/** Each entry has a `label`, a `title`, an `action` and the `parts` of its bar. Gives the first, with its `time`. */
function rank(id, entries) {
  const top = entries.map(entry => ({ ...entry, time: sum(entry.parts, part => part[1]) })).sort((a, b) => b.time - a.time).slice(0, RANKED);
  byId(id).append(...top.map(({ label, title, action, parts, time }) =>
    make("li", "", button(label, title, action), make("span", "", duration(time)), bar(parts, top[0].time))));
  return top[0];
}

function showCosts() {
  const times = Object.keys(KINDS).map(kind => [kind, sum(spans, it => it.kind === kind ? it.own : 0)]).filter(([, time]) => time);
  const spent = sum(times, ([, time]) => time);
  const parts = [...times, ["rest", Math.max(0, data.end - spent)]];
  bar(parts, Math.max(spent, data.end), byId("split"));
  byId("legend").append(...parts.map(([kind, time]) => make("span", "", make("i", kind), `${KINDS[kind] ?? "everything else"} ${duration(time)}`)));

  const bySource = new Map();
  for (const item of classes) (bySource.get(item.source) ?? bySource.set(item.source, []).get(item.source)).push(item);
  const source = rank("sources", [...bySource].map(([path, items]) => ({
    name: lastPart(path), label: `${lastPart(path)} (${items.length.toLocaleString("en")})`, title: `${path}: ${count(items.length, "class", "classes")}`,
    action: () => search(path), parts: ["load", "link", "init"].map(kind => [kind, sum(items, item => item[kind]?.own ?? 0)]),
  })));
  const entry = (item, parts) => ({ label: simpleName(item.name), title: item.name, action: () => showStory(item), parts });
  const initialised = classes.filter(item => item.init);
  const slowest = rank("outermost", initialised.filter(item => !item.nested).map(item => entry(item, [["init", item.init.own], ["nested", item.init.total - item.init.own]])));
  rank("own", initialised.map(item => entry(item, [["init", item.init.own]])));
  if (!slowest) return;

  const [kind, most] = times.reduce((a, b) => b[1] > a[1] ? b : a);
  const share = spent <= data.end ? `${Math.round(100 * spent / data.end)}% of` : "on all threads together, in";
  const bold = text => make("b", "", text);
  byId("verdict").append("Classes took ", bold(duration(spent)), `, ${share} the ${duration(data.end)} run. The largest part is `,
    bold(KINDS[kind]), ` (${duration(most)}). The costliest source is `, bold(source.name), ` (${duration(source.time)}), and the slowest initialiser is `,
    bold(slowest.title), ` (${duration(slowest.time)}).`);
}

function showLoaders() {
  const children = new Map();
  for (const loader of data.loaders.filter(it => it.parent !== null)) {
    const parent = loaders.has(loader.parent) ? loader.parent : 0;
    (children.get(parent) ?? children.set(parent, []).get(parent)).push(loader);
  }
  const folded = (label, content) => {
    const details = make("details", "", make("summary", "muted", label));
    details.addEventListener("toggle", () => details.append(content()), { once: true });
    return details;
  };
  const list = (items, describe) => items.reduce((all, item) => (all.append(describe(item)), all), make("ul", ""));
  const describe = (loader, depth) => {
    const facts = [count(loader.classes, "class", "classes"), loader.made && `made by ${loader.made}`,
      loader.closed && `closed by ${loader.closed}`, loader.unloaded && "unloaded"];
    const item = make("li", "", button(loader.name, loader.type, () => search(loader.name)), make("span", "muted", facts.filter(Boolean).join(" · ")));
    if (loader.path.length) item.append(folded(count(loader.path.length, "path entry", "path entries"), () => list(loader.path, path => make("li", "", path))));
    // Reflection and scripting make loaders of one type by the hundred.
    const groups = new Map();
    for (const child of children.get(loader.id) ?? []) (groups.get(child.type) ?? groups.set(child.type, []).get(child.type)).push(child);
    for (const [type, group] of groups) {
      const all = () => list(group, child => describe(child, depth % 8 + 1));
      item.append(group.length <= 4 && depth < 8 ? all() : make("ul", "", make("li", "", folded(`${group.length} × ${simpleName(type)}`, all))));
    }
    return item;
  };
  byId("loaders").append(describe(loaders.get(0), 0));
}

const COLUMNS = [
  ["Class", item => item.name], ["Loader", item => item.loader], ["Source", item => item.source], ["State", item => item.state],
  ["At", item => item.load.start], ["Load", item => item.load.own], ["Link", item => item.link?.own ?? -1], ["Initialise", item => item.init?.own ?? -1],
];
const table = { items: classes.concat(misses), matches: [], shown: 0, column: 4, direction: 1 };

function showMore() {
  const describe = item => row(COLUMNS.map(([, value], column) => {
    if (column === 0) return button(item.name, "", () => showStory(item));
    if (column === 2) return Object.assign(make("span", "", lastPart(item.source)), { title: item.source });
    return column < 4 ? value(item) : value(item) < 0 ? "" : duration(value(item));
  }));
  byId("classes").tBodies[0].append(...table.matches.slice(table.shown, table.shown += PAGE_SIZE).map(describe));
  byId("more").hidden = table.shown >= table.matches.length;
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const text = item => item.text ??= [item.name, item.loader, item.source, item.state].join(" ").toLowerCase();
  table.matches = table.items.filter(item => words.every(word => text(item).includes(word)));
  byId("matches").textContent = count(table.matches.length, "match", "matches");
  table.shown = 0;
  byId("classes").tBodies[0].replaceChildren();
  showMore();
}

function search(text) {
  byId("search").value = text;
  filter();
  byId("search").scrollIntoView({ block: "center" });
}

function sortBy(column, direction) {
  const value = COLUMNS[column][1];
  Object.assign(table, { column, direction });
  table.items.sort((a, b) => direction * (value(a) < value(b) ? -1 : value(a) > value(b) ? 1 : 0));
  [...byId("classes").tHead.rows[0].cells].forEach((cell, index) => cell.ariaSort = index !== column ? "none" : direction > 0 ? "ascending" : "descending");
  filter();
}

function showClasses() {
  byId("classes").tHead.rows[0].append(...COLUMNS.map(([label], column) => {
    const sort = () => sortBy(column, column === table.column ? -table.direction : column > 4 ? -1 : 1);
    return make("th", "", Object.assign(make("button", "", label), { onclick: sort }));
  }));
  byId("search").oninput = filter;
  byId("more").onclick = showMore;
  sortBy(table.column, table.direction);
}

function start() {
  document.title = byId("title").textContent = data.program ? `Class loading in ${data.program}` : "Class loading";
  byId("totals").textContent = [`Java ${data.release}`, count(classes.length, "class", "classes"), count(data.loaders.length, "loader", "loaders"),
    count(misses.length, "failed search", "failed searches"), data.forgotten && `${count(data.forgotten, "older event", "older events")} forgotten`].filter(Boolean).join(" · ");
  showFindings();
  showCosts();
  showTimeline();
  showLoaders();
  showClasses();
}
