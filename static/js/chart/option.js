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

  // Round values between the ends of a log axis: powers of ten, and their 2s and 5s where those are too few.
  function logTicks({ min, max, axisLabel }) {
    const steps = max / min <= 250 ? [1, 2, 5] : [1];
    const ticks = axisLabel.formatter === "percentile" && steps.length === 1 ? [2] : [];
    for (let power = Math.floor(Math.log10(min)); 10 ** power <= max * 1.001; power++) {
      ticks.push(...steps.map((step) => Number(`${step}e${power}`)));
    }
    return ticks.filter((tick) => tick >= min && tick <= max).sort((a, b) => a - b);
  }

  function dressAxis(axis, theme) {
    const lineStyle = { color: theme.rule };
    axis.nameTextStyle = { color: theme.muted, fontSize: 11 };
    axis.axisLine = { lineStyle, onZero: false, ...axis.axisLine };
    const { formatter, interval } = axis.axisLabel;
    const ends = formatter === "mirror" ? axis.data : undefined;
    const customValues = axis.type === "log" ? logTicks(axis) : ends && [-1, 0, 1];
    axis.axisTick = { show: false, customValues };
    axis.splitLine = { lineStyle, ...axis.splitLine };
    axis.axisLabel = { color: theme.muted, fontSize: 11, hideOverlap: true, customValues, ...axis.axisLabel };
    axis.axisLabel.formatter = ends ? (value) => ends[value + 1] : formats[formatter];
    if (interval) axis.axisLabel.interval = Number(interval);
  }

  const shortened = (name, theme) => echarts.format.truncateText(name, 190, `11px ${theme.font}`);

  // Names get pushed apart, so each carries its line's colour. The zero-width
  // space keeps a brace in a name from opening a style.
  const endLabel = (series, theme) => ({
    show: true,
    distance: 12,
    color: theme.text,
    fontSize: 11,
    lineHeight: 13,
    formatter: () => `{dot|} ${shortened(series.name, theme).replaceAll("{", "{\u200b")}`,
    rich: { dot: { width: 3, height: 11, borderRadius: 1, backgroundColor: series.itemStyle.color } },
  });

  const dashes = (series) => series.lineStyle.type?.split(" ").map(Number);

  // A bar that has a line's style is drawn as that line around nothing.
  function outline({ itemStyle, lineStyle }) {
    const border = { borderColor: itemStyle.color, borderWidth: lineStyle.width, borderType: dashes({ lineStyle }) };
    Object.assign(itemStyle, border, { color: "transparent" });
  }

  // Sets aside a label that is wider than its bar.
  const insideOnly = ({ rect, labelRect }) => (labelRect.width + 6 > rect.width ? { x: -9999 } : {});

  function dressSeries(series, theme, namesAtEnds) {
    const shape = chartShapes[series.renderItem];
    if (shape) series.renderItem = (params, api) => shape(params, api, series, theme);
    if (series.type === "bar") series.barMinHeight = series.stack ? 0 : 2;
    if (series.type === "bar" && series.lineStyle) outline(series);
    series.labelLayout = series.stack ? insideOnly : { hideOverlap: true };
    if (series.type !== "line") return;
    series.lineStyle.type = dashes(series);
    series.showAllSymbol = true;
    series.emphasis = { focus: "series" };
    if (namesAtEnds && series.symbol !== "none") {
      series.endLabel = endLabel(series, theme);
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
      const [x, y] = [option.xAxis[i], option.yAxis[i]];
      const gutter = y.axisLabel.show === false ? 24 : 62;
      const place = { left: left + gutter, top: top + 28, width: cell - gutter - 22, height: layout.height - 56 };
      y.nameGap = gutter - 15;
      option.grid[i] = { ...place, outerBoundsMode: "none" }; // or each would shrink to its own labels
      if (i + columns < count) x.nameTextStyle.color = "transparent";
      if (i % columns > 0) y.nameTextStyle.color = "transparent";
      if (x.type === "category") x.axisLabel.interval = 0;
      if (x.type === "value" && x.max) x.axisLabel.showMaxLabel = false;
      const remark = { color: theme.muted, fontSize: 11, fontWeight: 400 };
      const room = cell - 36 - echarts.format.getTextRect(subtext, `11px ${theme.font}`).width;
      const name = { color: theme.text, fontSize: 12, fontWeight: 600, width: room, overflow: "truncate" };
      return [
        { text, left, top: top + 4, padding: 0, textStyle: name },
        { text: subtext, right: width - left - cell + 22, top: top + 5, padding: 0, textStyle: remark },
      ];
    });
  }

  function roomForNames(option, theme) {
    const widthOf = ({ name }) => echarts.format.getTextRect(shortened(name, theme), `11px ${theme.font}`).width;
    return Math.max(...option.series.map(widthOf)) + 28;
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
    if (layout.namesAtEnds && option.xAxis[0].data?.length > 1) option.xAxis[0].boundaryGap = false;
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
