// Completes the options that the server sent with what JSON cannot carry: the
// page's colours, and functions for formats, shapes and tooltips.
(() => {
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
    for (const axis of [...option.xAxis, ...option.yAxis]) chartAxis(axis, theme);
    for (const series of option.series) dressSeries(series, theme, namesAtEnds);
    Object.assign(option.tooltip, {
      confine: true,
      className: "chart-tooltip",
      backgroundColor: theme.surface,
      borderColor: theme.rule,
      textStyle: { color: theme.text, fontSize: 12 },
      formatter: (points) => chartTooltip(option, layout, points),
    });
    const hidden = [...element.querySelectorAll("[aria-pressed=false]")];
    option.legend.selected = Object.fromEntries(hidden.map((key) => [key.value, false]));
    option.textStyle = { fontFamily: theme.font };
    option.animation = !matchMedia("(prefers-reduced-motion: reduce)").matches;
    option.animationDuration = 300;
    if (layout.panels) chartPanels(option, layout, width, theme);
    return { option, theme, height: chartSize(layout, width).height };
  };
})();
