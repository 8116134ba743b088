// Unfolds tables, saves them, and marks a symbol's rows.

function saveTable(card) {
  // The byte order mark makes a spreadsheet read the file as UTF-8.
  const file = new Blob(["\ufeff", JSON.parse(card.querySelector("script").text)], { type: "text/csv" });
  const name = `${decodeURIComponent(card.closest(".screen").id)} ${card.querySelector("h3").textContent}`;
  const link = make("a", { href: URL.createObjectURL(file), download: `${name.replace(/[^\p{L}\p{N}_]+/gu, "-").toLowerCase()}.csv` });
  link.click();
  URL.revokeObjectURL(link.href);
}

function unfold(button) {
  const card = button.closest(".card");
  const isOpen = card.classList.toggle("unfolded");
  button.ariaExpanded = isOpen;
  if (!isOpen) card.scrollIntoView({ block: "nearest" });
}

function markRows(symbol) {
  for (const row of document.querySelectorAll("tbody tr")) {
    const names = [...row.querySelectorAll("td:not(.number)")].flatMap((cell) => cell.firstChild?.textContent.split(/, | and \d/) ?? []);
    row.classList.toggle("match", names.includes(symbol));
  }
}

for (const button of document.querySelectorAll(".save")) button.onclick = () => saveTable(button.closest(".card"));
for (const button of document.querySelectorAll(".unfold")) button.onclick = () => unfold(button);
