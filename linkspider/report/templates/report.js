"use strict";
const ENTRIES_AT_A_TIME = 50;
const ROWS_AT_FIRST = 4;
const ROWS_AT_A_TIME = 200;
const LONGEST_URL = 400;
const MARKS = { ok: "✓", broken: "✗", unsure: "?" };

const data = JSON.parse(document.getElementById("data").textContent);
const form = document.getElementById("controls");
const searchable = (...texts) => texts.join("\n").toLowerCase();
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function decoded(url) {
  try { return decodeURI(url); } catch { return url; }
}

const pages = data.pages.map(([url, title, isFile]) => ({ url, title, isFile, words: searchable(url, decoded(url), title) }));
const places = data.places.map(([text, fragment, lines]) => ({ text, fragment, lines, words: searchable(text) }));
const maintainers = data.maintainers.map((address) => ({ address, words: searchable(address) }));
const causes = data.causes.map(([label, cause, advice, code]) => ({ label, cause, advice, code }));
for (const link of Object.values(data.sections).flat()) {
  link.cause = causes[link.cause];
  link.words = searchable(link.url, decoded(link.url), link.target, link.cause.label, link.cause.code, link.state);
  link.spots = link.spots.map(([page, place, maintainer]) => (
    { link, page: pages[page], place: places[place], maintainer: maintainers[maintainer] }));
}

// Strings become text nodes, so nothing from a crawled page is ever parsed as HTML.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

function anchor(url, text = url) {
  const shown = text.length > LONGEST_URL ? `${text.slice(0, LONGEST_URL)}…` : text;
  try {
    if (!/^https?:\/\//.test(url)) return shown;
    return Object.assign(element("a", "", shown), { href: new URL(url).href, target: "_blank" });
  } catch {
    return shown;
  }
}

// Shows the first items, and a button for more.
function paged(list, items, draw, first, step) {
  const more = element("button");
  let shown = 0;
  function extend(count) {
    const added = items.slice(shown, shown + count).map(draw);
    list.append(...added);
    shown += added.length;
    const left = items.length - shown;
    more.hidden = !left;
    more.textContent = left > step ? `Show ${step} more of ${left.toLocaleString("en")}` : `Show ${left} more`;
    return added[0];
  }
  more.addEventListener("click", () => Object.assign(extend(step), { tabIndex: -1 }).focus());
  extend(items.length === first + 1 ? items.length : first);
  return [list, more];
}

const rows = (items, draw, first) => paged(element("ul"), items, draw, first, ROWS_AT_A_TIME);
const head = (title, note) => element("div", "head", title, element("span", "quiet", note));
const pageName = (page) => page.title || page.url;
const spotLink = (spot, text) => (spot.page.isFile
  ? element("b", "url", spot.page.url + spot.place.lines) : anchor(spot.page.url + spot.place.fragment, text));

function scanList(numbers) {
  const scans = numbers.map((number) => data.scans[number]);
  const marks = element("span", "marks", ...scans.map(([, verdict]) => element("span", verdict, MARKS[verdict])));
  marks.ariaHidden = "true";
  return element("details", "scans", element("summary", "", `Last ${counted(scans.length, "scan")} `, marks),
    ...scans.reverse().map(([time, , label]) => element("div", "", `${time}: ${label}`)));
}

function explanation({ cause, target, suggestion, isNew, standing, scans, archive }) {
  const [aboutCopy, copy] = archive ?? [];
  return [
    element("p", "", isNew && element("span", "badge new", "New"), isNew && " ",
      element("span", "badge", cause.label), ` ${cause.cause}`),
    element("p", "", element("b", "", "To do: "), cause.advice),
    suggestion && element("p", "", element("b", "", "Did you mean: "), element("span", "url", anchor(suggestion))),
    copy && element("p", "", element("b", "", `${aboutCopy}: `), element("span", "url", anchor(copy))),
    target && element("p", "quiet", target.startsWith("/") ? "The file is " : "Redirects to ", element("span", "url", anchor(target))),
    (standing || (archive && !copy)) && element("p", "quiet", standing, !copy && archive && ` ${aboutCopy}`),
    scans.length > 1 && scanList(scans),
  ].filter(Boolean);
}

function whereRow(spot) {
  const facts = [spot.page.title && (spot.page.isFile ? spot.page.title : spot.page.url), spot.maintainer.address].filter(Boolean).join(" · ");
  return element("li", "", element("bdi", "", spot.place.text), " on ", spotLink(spot, pageName(spot.page)),
    element("div", "quiet", facts));
}

function findingRow(spot, where) {
  return element("li", "", element("div", "url", anchor(spot.link.url)),
    element("div", "", element("bdi", "", spot.place.text), ...where), ...explanation(spot.link));
}

function editCard({ title, url, fate, summary, notes, pieces }) {
  const piece = ([before, gone, added, after]) => element("li", "wikitext",
    before, gone && element("del", "", gone), added && element("ins", "", added), after);
  return element("article", "", element("div", "head", element("h3", "", anchor(url, title)), element("span", `badge ${fate}`, fate)),
    element("p", "quiet", summary), ...notes.map((note) => element("p", "", note)), ...rows(pieces, piece, 10));
}

function grouped(spots, key) {
  const groups = new Map();
  for (const spot of spots) {
    if (!groups.has(spot[key])) groups.set(spot[key], []);
    groups.get(spot[key]).push(spot);
  }
  return [...groups.values()];
}

const largestFirst = (groups) => groups.sort((one, other) => other.length - one.length);

const views = {
  link: {
    entries: (matches) => matches,
    draw: ({ link, spots }) => [
      head(element("h3", "url", anchor(link.url)),
        (spots.length < link.spots.length ? `${spots.length.toLocaleString("en")} of ` : "")
          + counted(link.spots.length, "page") + (link.sitewide ? ", probably in a template" : "")),
      ...explanation(link),
      ...rows(spots, whereRow, ROWS_AT_FIRST),
    ],
  },
  page: {
    entries: (matches) => largestFirst(grouped(matches.flatMap((match) => match.spots), "page")),
    draw: (spots) => [
      head(element("h3", "", anchor(spots[0].page.url, pageName(spots[0].page))), counted(spots.length, "link")),
      spots[0].page.title && element("div", "quiet", spots[0].page.url),
      ...rows(spots, (spot) => findingRow(spot, [" – ", spotLink(spot, "show on the page")]), 10),
    ],
  },
  maintainer: {
    entries: (matches) => largestFirst(grouped(matches.flatMap((match) => match.spots), "maintainer")),
    draw(spots) {
      const byLink = grouped(spots, "link");
      const where = (same) => [" on ", spotLink(same[0], pageName(same[0].page)),
        same.length > 1 && ` and ${counted(same.length - 1, "other page")}`];
      // A link in a template is one thing to mend, however many pages show it.
      const tasks = byLink.flatMap((same) => (same[0].link.sitewide ? [same] : same.map((spot) => [spot])));
      return [
        head(element("h3", "", spots[0].maintainer.address ?? "No maintainer"),
          `${counted(byLink.length, "link")} on ${counted(grouped(spots, "page").length, "page")}`),
        ...rows(tasks, (same) => findingRow(same[0], where(same)), 10),
      ];
    },
  },
};

function matching(links, words) {
  const { cause, state, target } = form.elements;
  const matches = [];
  for (const link of links) {
    if (cause.value && link.cause.label !== cause.value) continue;
    if (state.value && !(state.value === "new" ? link.isNew : link.state?.endsWith(state.value))) continue;
    if (target.value && link.onsite !== (target.value === "onsite")) continue;
    const missing = words.filter((word) => !link.words.includes(word));
    const spots = !missing.length ? link.spots : link.spots.filter((spot) => missing.every((word) => (
      spot.page.words.includes(word) || spot.place.words.includes(word) || spot.maintainer.words.includes(word))));
    if (spots.length || !missing.length) matches.push({ link, spots });
  }
  return matches;
}

function fill(id, found, total, content) {
  const section = document.getElementById(id);
  const count = [...new Set([found, total])].map((number) => number.toLocaleString("en")).join(" of ");
  section.querySelector(".count").textContent = count;
  section.querySelector(".entries").replaceChildren(...(found ? content : [element("p", "", "Nothing matches.")]));
}

function show() {
  const view = views[form.elements.view.value];
  const words = form.elements.words.value.toLowerCase().split(/\s+/).filter(Boolean);
  const card = (entry) => element("article", "", ...view.draw(entry));
  for (const [id, links] of Object.entries(data.sections).filter(([, all]) => all.length)) {
    const matches = matching(links, words);
    const cards = paged(element("div"), view.entries(matches), card, ENTRIES_AT_A_TIME, ENTRIES_AT_A_TIME);
    fill(id, matches.length, links.length, cards);
  }
  if (data.edits.length) {
    const found = data.edits.filter((edit) => words.every((word) => (
      searchable(edit.title, edit.fate, ...edit.notes, ...edit.pieces.flat()).includes(word))));
    fill("edits", found.length, data.edits.length, paged(element("div"), found, editCard, 10, ENTRIES_AT_A_TIME));
  }
  if (data.mended.length) {
    const found = data.mended.filter(([url]) => words.every((word) => searchable(url).includes(word)));
    const row = ([url, how, cause]) => element("li", "", element("div", "url", anchor(url)),
      element("div", "quiet", `${how} The cause was: ${cause}.`));
    fill("mended", found.length, data.mended.length, [element("article", "plain", ...rows(found, row, 10))]);
  }
  if (data.onlyInSitemap.length) {
    const found = data.onlyInSitemap.map((n) => pages[n]).filter((page) => words.every((word) => page.words.includes(word)));
    const row = (page) => element("li", "", anchor(page.url, pageName(page)), page.title && element("div", "quiet", page.url));
    fill("sitemap", found.length, data.onlyInSitemap.length, [element("article", "plain", ...rows(found, row, 10))]);
  }
}

form.elements.cause.append(...[...new Set(causes.map((cause) => cause.label))].sort().map((label) => new Option(label, label)));
form.hidden = !document.querySelector("section");
form.addEventListener("input", show);
form.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input[type=search], select")) {
    event.preventDefault();
    form.elements.words.focus();
  }
});
// The browser may put back the form's old values after this script has run.
window.addEventListener("pageshow", show);
show();
