"use strict";

function make(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

const listings = [...document.querySelectorAll("article")].flatMap((article) => {
  const columns = JSON.parse(article.querySelector(".directory").textContent);
  const row = (number) => Object.fromEntries(Object.entries(columns).map(([name, values]) => [name, values[number]]));
  return columns.symbol.map((_, number) => ({ ...row(number), article }));
});

function describe(listing) {
  const has = (name) => listing[name] !== null;
  const facts = {
    "Universe": listing.article.dataset.name + (listing.is_member ? "" : ", not a member"),
    "Sector": listing.sector,
    "Left out of the study": listing.reason,
    "Cluster": has("cluster_id") && `${listing.cluster_id}, around ${listing.representative}`,
    "Most correlated": listing.neighbours,
    "Strongest factor": has("factor") && `${listing.factor} (${listing.loading.toFixed(2)})`,
    "Forecast volatility": has("volatility") && `${(100 * listing.volatility).toFixed(1)}% a year`,
    "s-score": has("s_score") && listing.s_score.toFixed(2),
  };
  const list = make("dl", "");
  list.append(make("dt", listing.symbol), make("dd", listing.name));
  for (const [label, value] of Object.entries(facts)) if (value) list.append(make("dt", label), make("dd", value));
  return list;
}

function find(typed) {
  const wanted = typed.trim().toLowerCase();
  const tests = [
    (listing) => listing.symbol.toLowerCase() === wanted,
    (listing) => listing.symbol.toLowerCase().startsWith(wanted),
    (listing) => listing.name?.toLowerCase().includes(wanted),
  ];
  const symbol = wanted ? tests.map((test) => listings.find(test)).find(Boolean)?.symbol : undefined;
  const cards = listings.filter((listing) => listing.symbol === symbol).map(describe);
  document.getElementById("found").replaceChildren(...(wanted && !symbol ? [make("p", "No such symbol or name.")] : cards));
  for (const row of document.querySelectorAll("tbody tr")) {
    const names = [...row.querySelectorAll("td:not(.number)")].flatMap((cell) => cell.textContent.split(/, | and \d/));
    row.classList.toggle("match", names.includes(symbol));
  }
  for (const chart of charts) if (chart.symbol !== symbol) chart.pointAt(symbol);
}

let typing;
document.getElementById("find").addEventListener("input", (event) => {
  clearTimeout(typing);
  typing = setTimeout(find, 150, event.target.value);
});
const names = new Map(listings.map((listing) => [listing.symbol, listing.name]));
document.getElementById("symbols").append(...[...names].map(([symbol, name]) => new Option(name ?? "", symbol)));

// The contents follow the reader.
const reading = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    document.querySelector(`nav a[href="#${target.id}"]`).ariaCurrent = isIntersecting ? "location" : null;
  }
}, { rootMargin: "-10% 0px -89% 0px" });
document.querySelectorAll("section").forEach((section) => reading.observe(section));

// When the nightly runs stop, the last page stays on disk. It must not pass for today's.
for (const notice of document.querySelectorAll("[data-stale-on]")) {
  if (Date.now() < Date.parse(`${notice.dataset.staleOn}T00:00`)) continue;
  notice.className = "notice warning";
  notice.textContent = `Stale: a newer close has been overdue since ${notice.dataset.staleOn}. "eigenmart status" says how the last run went.`;
}
