// Lays out small multiples in as many columns as the width allows.

// chartSize gives the height of a chart, and the columns of its small multiples.
globalThis.chartSize = ({ height, panels, panelWidth }, width) => {
  if (!panels) return { height };
  const rows = Math.ceil(panels / Math.max(1, Math.floor(width / (panelWidth ?? Infinity))));
  return { height: rows * height + 20, columns: Math.ceil(panels / rows) };
};

// Narrow bins set "11–20" on two lines, so that none loses its label.
const stackedRanges = { formatter: (label) => label.replace("–", "–\n"), fontSize: 10, lineHeight: 10, margin: 4 };

// Places the small multiples, each under its name and remark.
globalThis.chartPanels = (option, layout, width, theme) => {
  const count = layout.panels;
  const { columns } = chartSize(layout, width);
  const cell = width / columns;
  option.title = option.title.flatMap(({ text, subtext }, i) => {
    const [left, top] = [(i % columns) * cell, Math.floor(i / columns) * layout.height];
    const [x, y] = [option.xAxis[i], option.yAxis[i]];
    const gutter = y.axisLabel.show === false ? 24 : y.data ? 76 : 62;
    const place = { left: left + gutter, top: top + 28, width: cell - gutter - 22, height: layout.height - 56 };
    y.nameGap = gutter - 15;
    option.grid[i] = { ...place, outerBoundsMode: "none" }; // or each would shrink to its own labels
    if (i + columns < count) x.nameTextStyle.color = "transparent";
    if (i % columns > 0) y.nameTextStyle.color = "transparent";
    if (x.type === "category") x.axisLabel.interval = 0;
    if (x.type === "category" && place.width / x.data.length < 40) Object.assign(x.axisLabel, stackedRanges);
    if (x.type === "value" && x.max) x.axisLabel.showMaxLabel = false;
    const remark = { color: theme.muted, fontSize: 11, fontWeight: 400 };
    const room = cell - 36 - echarts.format.getTextRect(subtext, `11px ${theme.font}`).width;
    const name = { color: theme.text, fontSize: 12, fontWeight: 600, width: room, overflow: "truncate" };
    return [
      { text, left, top: top + 4, padding: 0, textStyle: name },
      { text: subtext, right: width - left - cell + 22, top: top + 5, padding: 0, textStyle: remark },
    ];
  });
};
