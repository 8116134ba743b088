// Cuts a history down to a period, so that its scale fits what is in view. Days are counted from 1970.

const MILLISECONDS_A_DAY = 864e5;
const PERIODS = { "3 months": 92, "1 year": 366, "5 years": 1827 };
const LOG_SCALE_FROM = 4;
const PIXELS_PER_DATE = 95;
const DATE_AXIS = {
  type: "date",
  hoverformat: "%Y-%m-%d",
  showgrid: false,
  tickangle: 0,
  // Each on one line, which leaves the next for the last date.
  tickformatstops: [
    { dtickrange: [null, 27 * MILLISECONDS_A_DAY], value: "%-d %b" },
    { dtickrange: [null, "M11"], value: "%b %Y" },
    { dtickrange: ["M12", null], value: "%Y" },
  ],
};

const asDate = (day) => new Date(day * MILLISECONDS_A_DAY).toISOString().slice(0, 10);
const asDay = (text) => Date.parse(text.slice(0, 10)) / MILLISECONDS_A_DAY;

function daysOf(trace) {
  let day = 0;
  return trace.days.map((step) => (day += step));
}

function spanOf(figure) {
  const days = figure.data.map(daysOf);
  return [Math.min(...days.map((own) => own[0])), Math.max(...days.map((own) => own.at(-1)))];
}

function periodsOf(figure) {
  const [first, last] = spanOf(figure);
  const shorter = Object.entries(PERIODS).filter(([, length]) => last - first > 1.2 * length);
  return [["All", null], ...shorter.reverse().map(([name, length]) => [name, [last - length, last]])];
}

function during(figure, period, width) {
  const [first, last] = spanOf(figure);
  const [from, to] = period ? [Math.max(period[0], first), Math.min(period[1], last)] : [first, last];
  const isGrowth = (trace) => figure.is_growth && !trace.yaxis;
  const data = figure.data.map((trace) => {
    const days = daysOf(trace);
    const inView = (values) => values?.filter((_, n) => days[n] >= from && days[n] <= to);
    const y = inView(trace.y);
    const base = isGrowth(trace) && days[0] < from ? y[0] || 1 : 1;
    const mode = y.length <= 20 && trace.mode === "lines" ? "lines+markers" : trace.mode;
    return { ...trace, days: undefined, mode, x: inView(days).map(asDate), y: y.map((value) => value && value / base), text: inView(trace.text) };
  });
  const margin = ((to - from) / 100 + 0.5) * MILLISECONDS_A_DAY;
  const range = [from * MILLISECONDS_A_DAY - margin, to * MILLISECONDS_A_DAY + margin].map((time) => new Date(time).toISOString());
  const { xaxis, yaxis, yaxis2 } = figure.layout;
  const layout = {
    ...figure.layout,
    xaxis: { ...xaxis, ...DATE_AXIS, range, nticks: Math.min(to - from + 1, Math.ceil(width / PIXELS_PER_DATE)) },
    yaxis: { ...yaxis, fixedrange: true, ...growthScale(data.filter(isGrowth), yaxis) },
    ...(yaxis2 && { yaxis2: { ...yaxis2, fixedrange: true } }),
    hovermode: "x unified",
    hoverdistance: Math.ceil((2 * width) / (to - from + 1)), // two days, or a line would answer for weeks before its start
    annotations: [{ x: asDate(to), xanchor: "right", y: 0, yref: "paper", yanchor: "top", yshift: -20, showarrow: false, text: `to ${asDate(to)}`, font: { size: 11 } }],
    margin: { t: 8, b: 40 },
  };
  return { ...figure, data, layout };
}

function growthScale(traces, axis) {
  const values = traces.flatMap((trace) => trace.y);
  const [lowest, highest] = [Math.min, Math.max].map((extreme) => values.reduce((a, b) => extreme(a, b), 1));
  if (lowest <= 0 || highest < LOG_SCALE_FROM * lowest) return {};
  return { type: "log", dtick: "D2", minorloglabels: "complete", tickformat: "~g", title: { text: `${axis.title.text} (log scale)` } };
}
