"use strict";

const AXIS = {
  automargin: true,
  gridcolor: "#eef1f4",
  zeroline: false,
  zerolinecolor: "#8a96a3",
  ticklabelstandoff: 4,
  title: { standoff: 10, font: { size: 12 } },
};
const STYLE = {
  data: { heatmap: [{ colorbar: { thickness: 10, outlinewidth: 0, title: { side: "right", font: { size: 12 } } } }] },
  layout: {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#4a5764" },
    margin: { l: 8, r: 8, t: 24, b: 8 },
    xaxis: { ...AXIS, autotickangles: [0, -90] },
    yaxis: AXIS,
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger scrolls the page
    showlegend: false,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hoverlabel: { bgcolor: "white", bordercolor: "#b4bec8", font: { color: "#1c2733" }, namelength: -1, align: "left" },
  },
};
const CONFIG = { responsive: true, displaylogo: false, showTips: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]] };
const PIXELS_PER_LABEL = 13;

// Plotly reads tags and entities in labels, so every string but our own hover templates is escaped.
function asText(text) {
  // It also keys plain objects by category, and would lose one that is called "constructor".
  if (text in Object.prototype) return `&#${text.charCodeAt(0)};${text.slice(1)}`;
  return text.replace(/[&<>\n]/g, (mark) => ({ "&": "&amp;", "<": "&lt;", ">": "&gt;", "\n": "<br>" })[mark]);
}

function escaped(value) {
  if (typeof value === "string") return asText(value);
  if (Array.isArray(value)) return value.map(escaped);
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [asText(key), key === "hovertemplate" ? inner : escaped(inner)]));
}

function unpacked({ hundredths, ...trace }) {
  if (!hundredths) return trace;
  const cells = new Int16Array(Uint8Array.from(atob(hundredths), (byte) => byte.charCodeAt(0)).buffer);
  const width = trace.x.length;
  return { ...trace, z: trace.y.map((_, row) => Array.from(cells.subarray(row * width, (row + 1) * width), (cell) => cell / 100)) };
}

class Chart {
  constructor(element) {
    this.element = element;
    this.view = 0;
    this.symbol = null;
    const tabs = [...element.closest("figure").querySelectorAll(".tabs button")];
    tabs.forEach((tab, view) => tab.addEventListener("click", () => {
      tabs.forEach((other) => other.setAttribute("aria-pressed", other === tab));
      this.view = view;
      this.draw();
    }));
  }

  async draw() {
    const isFirst = !this.figure;
    this.figure = JSON.parse(this.element.nextElementSibling.textContent)[this.view];
    const layout = { ...escaped(this.figure.layout), template: STYLE, annotations: this.pointer() };
    if (this.figure.leaves) Object.assign(layout.xaxis, this.leafTicks(layout.xaxis.range));
    await Plotly.react(this.element, escaped(this.figure.data).map(unpacked), layout, CONFIG);
    if (isFirst && this.figure.leaves) this.element.on("plotly_relayout", (change) => this.relabel(change));
    this.element.dataset.drawn = this.view;
  }

  // A dendrogram names every leaf in view if they fit, and otherwise its clusters' most central members.
  leafTicks([from, to]) {
    const { names, central } = this.figure.leaves;
    const room = (this.element.clientWidth - 60) / PIXELS_PER_LABEL;
    const inView = [...names.keys()].filter((place) => place >= from && place <= to);
    const places = [];
    for (const place of inView.length <= room ? inView : central) {
      if (inView.length <= room || !places.length || place - places.at(-1) >= (to - from) / room) places.push(place);
    }
    const fitsLevel = names.every((name) => name.length * names.length < room);
    return { tickvals: places, ticktext: places.map((place) => asText(names[place])), tickangle: fitsLevel ? 0 : -90 };
  }

  relabel(change) {
    if ("xaxis.tickvals" in change) return;
    const { tickvals, ticktext } = this.leafTicks(this.element.layout.xaxis.range);
    Plotly.relayout(this.element, { "xaxis.tickvals": tickvals, "xaxis.ticktext": ticktext });
  }

  pointer() {
    const place = this.figure.places?.indexOf(this.symbol) ?? -1;
    if (place < 0) return [];
    // A whole number would be taken for the symbol of that name, where there is one: 5 is HSBC in Hong Kong.
    const x = Math.floor(place / (this.figure.per_cell ?? 1)) + 1e-6;
    const target = this.figure.per_cell ? { y: x, ay: -36 } : this.figure.leaves ? { y: 0, ay: -70 } : { y: 1, yref: "paper", ay: -14 };
    return [{ x, ...target, ax: 0, text: asText(this.symbol), bgcolor: "#ffe3a3", font: { color: "#1c2733" }, arrowcolor: "#1c2733", arrowhead: 2, arrowwidth: 1.5 }];
  }

  pointAt(symbol) {
    this.symbol = symbol;
    if (this.figure?.places) Plotly.relayout(this.element, { annotations: this.pointer() });
  }
}

const charts = [...document.querySelectorAll(".chart")].map((element) => new Chart(element));

// One at a time and nearest the screen first, so that the page can be read at once.
(async () => {
  const waiting = new Set(charts);
  const distance = (chart) => Math.abs(chart.element.getBoundingClientRect().top);
  while (waiting.size) {
    await new Promise((resume) => setTimeout(resume));
    const next = [...waiting].reduce((best, chart) => (distance(chart) < distance(best) ? chart : best));
    waiting.delete(next);
    await next.draw().catch(reportError);
  }
})();
