// Finds a symbol by its ticker or by the words of its name, and says what is known of it.

const MOST_FOUND = 8;
const box = document.getElementById("find");
const found = document.getElementById("found");

// "JPMorgan" has the words JP and Morgan, and each Chinese or Japanese character is a word.
function wordsOf(text) {
  const plain = text.normalize("NFKD").replace(/[\p{M}'’]/gu, "");
  const spaced = plain.replace(/(?<=\p{L})(?=\p{Lu}\p{Ll})|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/gu, " $& ");
  return spaced.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

// The name from each of its words on, with no spaces, so that it does not matter where the reader puts them.
const tailsOf = (text) => wordsOf(text).map((_, n, words) => words.slice(n).join(""));

const listings = JSON.parse(document.getElementById("directory").text).flatMap(({ universe, symbols, books }) => {
  const held = books.map((book) => [book, new Map(book.positions.map(([symbol, ...figures]) => [symbol, figures]))]);
  return symbols.symbol.map((symbol, n) => ({
    ...Object.fromEntries(Object.entries(symbols).map(([name, values]) => [name, values[n]])),
    universe,
    holdings: held.filter(([, positions]) => positions.has(symbol)).map(([book, positions]) => [book, ...positions.get(symbol)]),
  }));
});

function matches(typed) {
  const words = wordsOf(typed);
  const whole = words.join("");
  const starts = (tails, word) => word && tails.some((tail) => tail.startsWith(word));
  const bestFirst = [
    ({ symbol }) => symbol.toLowerCase() === typed.toLowerCase(),
    ({ ticker }) => ticker[0] === whole,
    ({ ticker }) => starts(ticker.slice(0, 1), whole),
    ({ words }) => words[0] === whole,
    ({ words }) => words.includes(whole),
    ({ tails }) => starts(tails.slice(0, 1), whole),
    ({ tails }) => starts(tails, whole),
    ({ ticker, tails }) => whole && words.every((word) => starts([...ticker, ...tails], word)),
  ];
  for (const listing of listings) {
    listing.ticker ??= tailsOf(listing.symbol);
    listing.words ??= wordsOf(listing.name ?? "");
    listing.tails ??= tailsOf(listing.name ?? "");
  }
  const heldFirst = listings.toSorted((a, b) => b.holdings.length - a.holdings.length);
  return [...new Set(bestFirst.flatMap((test) => heldFirst.filter(test)))];
}

const percent = (value, digits) => `${(100 * value).toFixed(digits)}%`.replace("-", "−");

function describeHolding([book, weight, risk, shareOfRisk, gain]) {
  const lines = [
    weight === null ? "Weight unknown" : `Weight ${percent(weight, 2)}${book.is_of_gross ? " of the gross value" : ""}`,
    risk === null ? "Not in the risk forecast" : `Adds ${percent(risk, 2)} of volatility, ${percent(shareOfRisk, 0)} of the book's`,
    gain !== null && `Gave ${percent(gain, 2)} of the day's return`,
  ];
  return [make("a", { href: `#${book.link}` }, `Held in ${book.name}`), lines.filter(Boolean).join("\n")];
}

function describe(listing, place) {
  const has = (name) => listing[name] !== null;
  const facts = [
    ...listing.holdings.map(describeHolding),
    ["Universe", listing.universe + (listing.is_member ? "" : ", not a member") + (listing.has_prices ? "" : ", no prices")],
    ["Sector", listing.sector],
    ["Own volatility", has("volatility") && `${percent(listing.volatility, 1)} a year`],
    ["Not in the study", listing.reason],
    ["Cluster", has("cluster_id") && `${listing.cluster_id}, around ${listing.representative}`],
    ["Most correlated", listing.neighbours],
    ["Strongest factor", has("factor") && `${listing.factor} (${listing.loading.toFixed(2)})`],
    ["s-score", has("s_score") && listing.s_score.toFixed(2)],
  ].filter(([, value]) => value);
  const ontoggle = ({ target }) => target.open && target.isConnected && pointAt(listing.symbol);
  return make(
    "details",
    { name: "found", open: !place, ontoggle },
    make("summary", {}, listing.symbol, make("span", {}, [listing.name, listing.holdings.length && "held"].filter(Boolean).join(" · "))),
    make("dl", {}, ...facts.flatMap(([label, value]) => [make("dt", {}, label), make("dd", {}, value)])),
  );
}

function pointAt(symbol) {
  Chart.symbol = symbol;
  markRows(symbol);
  drawCharts();
}

function search() {
  const typed = box.value.trim();
  const all = typed ? matches(typed) : [];
  const remark = all.length > MOST_FOUND ? `And ${all.length - MOST_FOUND} more.` : typed && !all.length && "No such symbol or name.";
  found.replaceChildren(...all.slice(0, MOST_FOUND).map(describe), ...(remark ? [make("p", {}, remark)] : []));
  found.classList.remove("closed");
  if (!all.length) pointAt(null);
}

let typing;
box.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(search, 100);
});
addEventListener("focusin", ({ target }) => found.classList.toggle("closed", !target.closest("search")));
addEventListener("keydown", ({ key }) => key === "Escape" && found.classList.add("closed"));
addEventListener("click", ({ target }) => found.classList.toggle("closed", !target.closest("search") || !!target.closest("a")));
