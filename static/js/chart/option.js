// Completes the options that the server sent with what JSON cannot carry: the
// page's colours, and functions for formats, shapes and tooltips.
(() => {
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
    axis.nameTextStyle = { color: theme.muted, fontSize: 11 };
    axis.nameMoveOverlap = true;
    axis.axisLine = { lineStyle, onZero: false };
    axis.axisTick = { show: false };
    axis.splitLine = { lineStyle, ...axis.splitLine };
    axis.axisLabel = { color: theme.muted, fontSize: 11, hideOverlap: true, ...axis.axisLabel };
    axis.axisLabel.formatter = formats[axis.axisLabel.formatter];
    if (axis.axisLabel.interval) axis.axisLabel.interval = Number(axis.axisLabel.interval);
  }

  const longestName = 190;

  function dressSeries(series, theme, namesAtEnds) {
    const shape = chartShapes[series.renderItem];
    if (shape) series.renderItem = (params, api) => shape(params, api, series, theme);
    if (series.type === "bar") series.barMinHeight = series.stack ? 0 : 2;
    if (series.type === "scatter") series.labelLayout = { hideOverlap: true };
    if (series.type !== "line") return;
    series.lineStyle.type = series.lineStyle.type?.split(" ").map(Number);
    series.showAllSymbol = true;
    series.emphasis = { focus: "series" };
    if (namesAtEnds && series.symbol !== "none") {
      const fit = { width: longestName, overflow: "truncate" };
      series.endLabel = { show: true, color: theme.text, fontSize: 11, formatter: () => series.name, ...fit };
      series.labelLayout = { moveOverlap: "shiftY" };
    }
  }

  // chartSize gives the height of a chart, and the columns of its small multiples.
  globalThis.chartSize = ({ height, panels, panelWidth }, width) => {
    if (!panels) return { height };
    const rows = Math.ceil(panels / Math.max(1, Math.floor(width / (panelWidth ?? Infinity))));
    return { height: rows * height + 20, columns: Math.ceil(panels / rows) };
  };

  // Places the small multiples, each under its name and remark.
  function arrange(option, layout, width, theme) {
    const count = layout.panels;
    const { columns } = chartSize(layout, width);
    const cell = width / columns;
    option.title = option.title.flatMap(({ text, subtext }, i) => {
      const [left, top] = [(i % columns) * cell, Math.floor(i / columns) * layout.height];
      option.grid[i] = { left: left + 58, top: top + 28, width: cell - 76, height: layout.height - 56 };
      if (i + columns < count) option.xAxis[i].nameTextStyle.color = "transparent";
      if (i % columns > 0) option.yAxis[i].nameTextStyle.color = "transparent";
      const remark = { color: theme.muted, fontSize: 11, fontWeight: 400 };
      const room = cell - 34 - echarts.format.getTextRect(subtext, `11px ${theme.font}`).width;
      const name = { color: theme.text, fontSize: 12, fontWeight: 600, width: room, overflow: "truncate" };
      return [
        { text, left, top: top + 4, padding: 0, textStyle: name },
        { text: subtext, right: width - left - cell + 18, top: top + 5, padding: 0, textStyle: remark },
      ];
    });
  }

  function roomForNames(option, theme) {
    const widths = option.series.map(({ name }) => echarts.format.getTextRect(name, `11px ${theme.font}`).width);
    return Math.min(longestName, Math.max(...widths)) + 16;
  }

  // chartOption returns the options of a chart element for a drawing of the given width.
  globalThis.chartOption = (element, width) => {
    const theme = readTheme(element);
    const layout = JSON.parse(element.dataset.layout);
    const option = JSON.parse(element.querySelector("script").textContent, (key, value) =>
      /color$/i.test(key) && String(value).startsWith("var(") ? theme.colour(value) : value,
    );
    const namesAtEnds = layout.namesAtEnds && width >= 520;
    if (namesAtEnds) option.grid[0].right = roomForNames(option, theme);
    for (const axis of [...option.xAxis, ...option.yAxis]) dressAxis(axis, theme);
    for (const series of option.series) dressSeries(series, theme, namesAtEnds);
    Object.assign(option.tooltip, {
      confine: true,
      className: "chart-tooltip",
      backgroundColor: theme.surface,
      borderColor: theme.rule,
      textStyle: { color: theme.text, fontSize: 12 },
      formatter: (points) => chartTooltip(option, points),
    });
    const hidden = [...element.querySelectorAll("[aria-pressed=false]")];
    option.legend.selected = Object.fromEntries(hidden.map((key) => [key.value, false]));
    option.textStyle = { fontFamily: theme.font };
    option.animation = !matchMedia("(prefers-reduced-motion: reduce)").matches;
    option.animationDuration = 300;
    if (layout.panels) arrange(option, layout, width, theme);
    return { option, theme, height: chartSize(layout, width).height };
  };
})();
