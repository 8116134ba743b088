// Draws a screen's charts when it is opened, and again for another width, period or view.

const CONFIG = { displayModeBar: false, showTips: false };
const PHONE_WIDTH = 600;
const PAPER_WIDTH = { full: 680, half: 330 };

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// One stop for the keyboard, whose arrows then choose.
function choices(label, options, choose) {
  const buttons = options.map(([name, value], n) => {
    const input = make("input", { type: "radio", name: "choice", checked: !n, onchange: () => choose(value) });
    return make("label", {}, input, name);
  });
  return make("form", { className: "choices", role: "radiogroup", ariaLabel: label, hidden: options.length < 2 }, ...buttons);
}

class Chart {
  static symbol = null; // the one that the search has found
  static isOnPaper = false;

  constructor(element) {
    this.element = element;
    this.period = null;
  }

  get width() {
    if (!Chart.isOnPaper) return this.element.clientWidth;
    return this.element.closest(".half") ? PAPER_WIDTH.half : PAPER_WIDTH.full;
  }

  open() {
    if (!window.Plotly) document.head.append(make("script", { text: document.getElementById("plotly").text }));
    const views = JSON.parse(this.element.nextElementSibling.text);
    this.figure = views[0][1];
    this.choices = this.figure.is_history
      ? choices("Period", periodsOf(this.figure), (period) => this.show({ period }))
      : choices("View", views, (figure) => this.show({ figure }));
    this.element.before(this.choices);
  }

  show(change) {
    Object.assign(this, change).draw();
  }

  // All of this is done by the time it returns, as printing needs.
  draw() {
    const isFirst = !this.figure;
    this.drawnFor = this.needs; // at once, so that a chart that fails does not hold up the others
    if (isFirst) this.open();
    const { element, figure, width } = this;
    const isNarrow = !Chart.isOnPaper && innerWidth <= PHONE_WIDTH;
    const { data, layout } = fitted(figure.is_history ? during(figure, this.period, width) : figure, width, isNarrow);
    if (figure.places) layout.annotations = pointer(figure, Chart.symbol);
    if (figure.leaves) Object.assign(layout.xaxis, leafTicks(figure.leaves, layout.xaxis.range, width));
    const config = { ...CONFIG, doubleClick: figure.is_history ? false : "reset" };
    Plotly.react(element, data, layout, config).then(() => (element.dataset.drawn = ""));
    element.style.setProperty("--shape", `${width} / ${layout.height}`);
    for (const svg of element.querySelectorAll(".main-svg")) svg.setAttribute("viewBox", `0 0 ${width} ${layout.height}`);
    if (isFirst) this.listen();
  }

  get needs() {
    return [this.width, this.element.matches(".of-symbols") && Chart.symbol].join();
  }

  listen() {
    const { element, figure, choices } = this;
    element.on("plotly_relayout", (change) => {
      if (figure.leaves && !("xaxis.tickvals" in change)) {
        const { tickvals, ticktext } = leafTicks(figure.leaves, element.layout.xaxis.range, this.width);
        Plotly.relayout(element, { "xaxis.tickvals": tickvals, "xaxis.ticktext": ticktext });
      } else if (figure.is_history && Object.keys(change).some((key) => key.startsWith("xaxis.range"))) {
        for (const input of choices.elements) input.checked = false;
        this.show({ period: element.layout.xaxis.range.map(asDay) });
      }
    });
    if (figure.is_history) element.on("plotly_doubleclick", () => choices.elements[0].click());
  }
}

const charts = [...document.querySelectorAll(".chart")].map((element) => new Chart(element));
const chartsToDraw = () => charts.filter((chart) => chart.element.offsetParent && chart.drawnFor !== chart.needs);

// One at a time and from the top, so that the screen can be read at once.
let drawing;
function drawCharts() {
  clearTimeout(drawing);
  drawing = setTimeout(() => {
    const [next] = chartsToDraw();
    if (next) drawCharts();
    next?.draw();
  }, 10);
}

addEventListener("resize", drawCharts);
addEventListener("beforeprint", () => {
  Chart.isOnPaper = true;
  for (const chart of chartsToDraw()) chart.draw();
});
addEventListener("afterprint", () => {
  Chart.isOnPaper = false;
  drawCharts();
});
