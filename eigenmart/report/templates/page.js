// Follows the reader from screen to screen, prints them all, and notices when the page is out of date.

const contents = document.getElementById("contents");

function followReader() {
  const screen = document.querySelector(":target")?.closest(".screen") ?? document.getElementById("today");
  for (const link of contents.querySelectorAll("a")) link.ariaCurrent = link.getAttribute("href") === `#${screen.id}` ? "page" : null;
  drawCharts();
}

addEventListener("hashchange", followReader);
addEventListener("load", followReader);
contents.addEventListener("click", ({ target }) => target.closest("a, button") && contents.togglePopover(false));

document.getElementById("print-all").onclick = () => {
  document.body.classList.add("whole");
  print();
};
addEventListener("beforeprint", () => document.querySelectorAll(".notice details").forEach((more) => (more.open = true)));
addEventListener("afterprint", () => document.body.classList.remove("whole"));

// When the nightly runs stop or fail, the last page stays on disk. It must not pass for today's.
// A close is due in the page by 06:00 UTC on the day after it.
function checkAge() {
  const notice = document.getElementById("outdated");
  const missed = JSON.parse(notice.dataset.closes).filter(([, day]) => Date.now() > (asDay(day) + 1.25) * MILLISECONDS_A_DAY);
  if (!missed.length) return;
  const closes = missed.map(([universe, day]) => `${day} in ${universe}`).join(", ");
  notice.textContent = `This page is out of date: it lacks the close of ${closes}, unless that was a holiday. "eigenmart status" says how the last run went.`;
  notice.hidden = false;
  document.body.classList.add("outdated");
  const dataTile = document.querySelector("#today .stats > div");
  dataTile.className = "bad";
  dataTile.querySelector("a").textContent = "Out of date";
}

checkAge();
document.addEventListener("visibilitychange", checkAge);
