// Completes the options that the server sent with what JSON cannot carry: the
// page's colours, and functions for formats, shapes and tooltips.

const digits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const number = (n) => (Math.abs(n) >= 100 ? whole : digits).format(n);

function duration(ms) {
  if (ms === 0) return "0";
  if (ms < 0.9995) return `${number(ms * 1000)} µs`;
  return ms < 999.5 ? `${number(ms)} ms` : `${number(ms / 1000)} s`;
}

// An axis names its format in axisLabel.formatter.
const formats = {
  ms: duration,
  number,
  percent: (share) => `${number(share * 100)}%`,
  // The axis holds 1 / (1 - p), which gives the tail room.
  percentile: (x) => `p${Number((100 - 100 / x).toFixed(3))}`,
  text: (label) => label,
};

function readTheme(element) {
  const style = getComputedStyle(element);
  // Going through a real property resolves light-dark() and color-mix().
  const probe = document.createElement("i");
  const known = new Map();
  const colour = (value) => {
    if (!known.has(value)) {
      probe.style.color = value;
      element.append(probe);
      known.set(value, getComputedStyle(probe).color);
      probe.remove();
    }
    return known.get(value);
  };
  return {
    colour,
    font: style.fontFamily,
    text: colour("var(--chart-text)"),
    muted: colour("var(--chart-muted)"),
    rule: colour("var(--chart-rule)"),
    surface: colour("var(--chart-surface)"),
  };
}

function dressAxis(axis, theme) {
  const lineStyle = { color: theme.rule };
  axis.nameTextStyle = { color: theme.muted };
  axis.axisLine = { lineStyle, onZero: false, ...axis.axisLine };
  axis.axisTick = { show: false };
  axis.splitLine = { lineStyle, ...axis.splitLine };
  axis.axisLabel = { color: theme.muted, fontSize: 11, hideOverlap: true, ...axis.axisLabel };
  axis.axisLabel.formatter = formats[axis.axisLabel.formatter];
  if (axis.axisLabel.interval) axis.axisLabel.interval = Number(axis.axisLabel.interval);
}

function dressSeries(series, theme, namesAtEnds) {
  const shape = chartShapes[series.renderItem];
  if (shape) series.renderItem = (params, api) => shape(params, api, series, theme);
  if (series.markLine) {
    series.markLine.silent = true;
    series.markLine.label = { ...series.markLine.label, formatter: (mark) => mark.name };
  }
  if (series.type === "line" && namesAtEnds) {
    series.endLabel = { show: true, color: theme.text, fontSize: 11, formatter: () => series.name };
    series.labelLayout = { moveOverlap: "shiftY" };
  }
  if (series.type === "line") series.emphasis = { focus: "series" };
}

// Tooltips are built from text nodes, so no name is ever read as markup.
function tooltip(option, points) {
  const box = document.createElement("div");
  const line = (words, colour) => {
    const row = box.appendChild(document.createElement("div"));
    if (colour) row.appendChild(document.createElement("i")).style.background = colour;
    row.append(words);
  };
  const formatsOf = (point) => {
    const { xAxisIndex = 0, yAxisIndex = 0 } = option.series[point.seriesIndex];
    return [option.xAxis[xAxisIndex], option.yAxis[yAxisIndex]].map((a) => a.axisLabel.formatter);
  };
  if (!Array.isArray(points)) {
    const [x, y] = formatsOf(points);
    const [from, to, low, high] = points.value;
    if (points.data.name) line(points.data.name, points.color);
    else line(`${points.seriesName}: ${y(high - low)}, from ${x(from)} to ${x(to)}`, points.color);
    return box;
  }
  const lines = points.filter((p) => p.seriesType === "line" && p.value[1] !== null);
  if (lines.length > 0) line(formatsOf(lines[0])[0](lines[0].axisValue));
  for (const point of lines.sort((a, b) => b.value[1] - a.value[1])) {
    const value = point.data.name ?? formatsOf(point)[1](point.value[1]);
    line(`${point.seriesName}: ${value}`, point.color);
  }
  return box;
}

// chartOption returns the options of a chart element for a drawing of the given width.
globalThis.chartOption = (element, width) => {
  const theme = readTheme(element);
  const option = JSON.parse(element.querySelector("script").textContent, (key, value) =>
    /color$/i.test(key) && String(value).startsWith("var(") ? theme.colour(value) : value,
  );
  const namesAtEnds = "namesAtEnds" in element.dataset && width >= 520;
  if (namesAtEnds) option.grid[0].right = 130;
  for (const axis of [...option.xAxis, ...option.yAxis]) dressAxis(axis, theme);
  for (const series of option.series ?? []) dressSeries(series, theme, namesAtEnds);
  Object.assign(option.tooltip, {
    confine: true,
    className: "chart-tooltip",
    backgroundColor: theme.surface,
    borderColor: theme.rule,
    textStyle: { color: theme.text, fontSize: 12 },
    formatter: (points) => tooltip(option, points),
  });
  const hidden = [...element.querySelectorAll("[aria-pressed=false]")];
  option.legend.selected = Object.fromEntries(hidden.map((key) => [key.value, false]));
  option.textStyle = { fontFamily: theme.font };
  option.animation = !matchMedia("(prefers-reduced-motion: reduce)").matches;
  option.animationDuration = 300;
  return { option, theme };
};
