// Turns a figure as the page stores it into one that plotly.js can draw in a given width.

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
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", uirevision: "kept" },
    hoverlabel: { bgcolor: "white", bordercolor: "#b4bec8", font: { color: "#1c2733" }, namelength: -1, align: "left" },
  },
};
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

function withCells({ hundredths, ...trace }, isNarrow) {
  if (!hundredths) return trace;
  const cells = new Int16Array(Uint8Array.from(atob(hundredths), (byte) => byte.charCodeAt(0)).buffer);
  const n = trace.x.length;
  const z = trace.y.map((_, row) => Array.from(cells.subarray(row * n, (row + 1) * n), (cell) => cell / 100));
  return { ...trace, z, showscale: !isNarrow, texttemplate: isNarrow ? undefined : trace.texttemplate };
}

// Long names are wrapped where there is room, or else cut short. Many are thinned out until the reader zooms in.
function withNames(axis, length, longest, mayWrap) {
  if (axis?.type !== "category") return axis;
  const names = axis.categoryarray;
  const cut = (name) => (name.length > longest ? `${name.slice(0, longest - 1).trimEnd()}…` : name);
  const isRoomy = mayWrap && length / names.length >= 65;
  const labelalias = Object.fromEntries(names.map((name) => [name, isRoomy ? cut(name).replaceAll(" ", "\n") : cut(name)]));
  const room = Math.floor(length / PIXELS_PER_LABEL);
  const ticks = names.length <= room ? { dtick: 1 } : { nticks: Math.min(room, 40) };
  return { ...axis, labelalias, ...ticks, ...(isRoomy && { tickfont: { size: 10 } }) };
}

function fitted(figure, width, isNarrow) {
  const longest = isNarrow ? 18 : 34;
  const height = figure.per_cell ? Math.min(figure.layout.height, width) : figure.layout.height;
  const across = figure.per_cell ? height - 100 : width - (isNarrow ? 120 : 260);
  const xaxis = withNames(figure.layout.xaxis, across, longest, true);
  const yaxis = withNames(figure.layout.yaxis, height - 100, longest);
  return {
    data: figure.data.map(({ hundredths, ...trace }) => withCells({ ...escaped(trace), hundredths }, isNarrow)),
    layout: { ...escaped({ ...figure.layout, xaxis, yaxis }), width, height, template: STYLE },
  };
}

// A dendrogram names every leaf in view if they fit, and otherwise its clusters' most central members.
function leafTicks({ names, central }, [from, to], width) {
  const room = (width - 60) / PIXELS_PER_LABEL;
  const inView = [...names.keys()].filter((place) => place >= from && place <= to);
  const places = [];
  for (const place of inView.length <= room ? inView : central) {
    if (inView.length <= room || !places.length || place - places.at(-1) >= (to - from) / room) places.push(place);
  }
  const fitsLevel = names.every((name) => name.length * names.length < room);
  return { tickvals: places, ticktext: places.map((place) => asText(names[place])), tickangle: fitsLevel ? 0 : -90 };
}

function pointer(figure, symbol) {
  const place = figure.places?.indexOf(symbol) ?? -1;
  if (place < 0) return [];
  // A whole number would be taken for the symbol of that name, where there is one: 5 is HSBC in Hong Kong.
  const x = Math.floor(place / (figure.per_cell ?? 1)) + 1e-6;
  const target = figure.per_cell ? { y: x, ay: -36 } : figure.leaves ? { y: 0, ay: -70 } : { y: 1, yref: "paper", ay: -14 };
  return [{ x, ...target, ax: 0, text: asText(symbol), bgcolor: "#ffe3a3", font: { color: "#1c2733" }, arrowcolor: "#1c2733", arrowhead: 2, arrowwidth: 1.5 }];
}
