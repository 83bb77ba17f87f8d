// Tooltips are built from text nodes, so no name is ever read as markup.
(() => {
  function line(words, colour) {
    const row = document.createElement("div");
    if (colour) row.appendChild(document.createElement("i")).style.backgroundColor = colour;
    row.append(words);
    return row;
  }

  function axesOf(option, point) {
    const { xAxisIndex = 0, yAxisIndex = 0 } = option.series[point.seriesIndex];
    return [option.xAxis[xAxisIndex], option.yAxis[yAxisIndex]];
  }

  const spell = (axis, value) => axis.axisLabel.formatter(value);

  function item(option, point) {
    const [x, y] = axesOf(option, point);
    const [a, b, , , count] = point.value;
    if (point.data.name) return point.data.name;
    if (count === undefined) return `${x.name} ${spell(x, a)}. ${y.name} ${spell(y, b)}.`;
    return `${point.seriesName}: ${count.toLocaleString("en-US")}, from ${spell(x, a)} to ${spell(x, b)}`;
  }

  // Every line at one x, the highest first.
  function slice(option, points) {
    const shown = points.filter((point) => point.seriesType !== "custom" && point.value[1] !== null);
    if (shown.length === 0) return [];
    const [x, y] = axesOf(option, shown[0]);
    shown.sort((a, b) => b.value[1] - a.value[1]);
    return [
      line(spell(x, shown[0].axisValue)),
      ...shown.map((point) =>
        line(`${point.seriesName}: ${point.data.name ?? spell(y, point.value[1])}`, point.borderColor ?? point.color),
      ),
    ];
  }

  // ECharts reports only the line with the nearest datum, but a count has a value at every moment.
  function everyLine(option, nearest) {
    const { axisValue } = nearest[0];
    const lines = option.series.flatMap(({ type, name, data, itemStyle }, seriesIndex) => {
      if (type !== "line" || option.legend.selected[name] === false) return [];
      const latest = data.findLast(({ value }) => value[0] <= axisValue) ?? data[0];
      return { seriesIndex, seriesName: name, axisValue, data: latest, value: latest.value, color: itemStyle.color };
    });
    return [...lines, ...nearest.filter((point) => point.seriesType === "scatter")];
  }

  globalThis.chartTooltip = (option, layout, points) => {
    if (!Array.isArray(points)) return line(item(option, points), points.color);
    return slice(option, layout.continuous ? everyLine(option, points) : points);
  };
})();
