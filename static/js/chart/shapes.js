// The shapes that ECharts lacks. A custom series names one as its renderItem,
// because JSON cannot carry a function.
(() => {
  const hatch = {
    color: "rgba(255, 255, 255, 0.6)",
    dashArrayX: [1, 0],
    dashArrayY: [2, 3],
    rotation: -Math.PI / 4,
  };

  // The pixels of the datum [x0, x1, y0, y1], at least a sliver each way so that a
  // single slow request stays visible beside a thousand quick ones.
  function rectangle(api) {
    const [x0, y0] = api.coord([api.value(0), api.value(2)]);
    const [x1, y1] = api.coord([api.value(1), api.value(3)]);
    const height = Math.max(1.5, Math.abs(y1 - y0));
    const width = Math.max(1.5, Math.abs(x1 - x0) - 0.5);
    return { x: Math.min(x0, x1), y: y1 > y0 ? y0 : y0 - height, width, height };
  }

  const box = (decal) => (_, api) => ({
    type: "rect",
    shape: rectangle(api),
    style: { fill: api.visual("color"), decal },
  });

  // The same datum on whole pixels, so that its neighbours in a stack meet it without a seam.
  function slab(_, api) {
    const [x0, y0] = api.coord([api.value(0), api.value(2)]).map(Math.round);
    const [x1, y1] = api.coord([api.value(1), api.value(3)]).map(Math.round);
    return {
      type: "rect",
      shape: { x: x0, y: y1, width: x1 - x0, height: y0 - y1 },
      style: { fill: api.visual("color") },
    };
  }

  // The datum [x, low, high, next x, next low, next high] as one stretch of a band.
  function band(_, api) {
    const corner = (x, y) => api.coord([api.value(x), api.value(y)]);
    return {
      type: "polygon",
      silent: true,
      shape: { points: [corner(0, 1), corner(3, 4), corner(3, 5), corner(0, 2)] },
      style: { fill: api.visual("color"), opacity: 0.16 },
    };
  }

  // The datum [x, low, high] as an error bar.
  function whisker(_, api) {
    const [x, low] = api.coord([api.value(0), api.value(1)]);
    const [, high] = api.coord([api.value(0), api.value(2)]);
    const cap = (y) => [
      [x - 3, y],
      [x + 3, y],
      [x, y],
    ];
    return {
      type: "polyline",
      silent: true,
      shape: { points: [...cap(low), ...cap(high)] },
      style: { stroke: api.visual("color"), fill: "none", lineWidth: 1.5 },
    };
  }

  function text(theme, words, place) {
    const style = { text: words, fill: theme.text, fontSize: 12, fontFamily: theme.font };
    return { type: "text", silent: true, style: { ...style, verticalAlign: "middle", ...place } };
  }

  // The datum [lane, 0] as a request's name, over the line that its steps sit on.
  function heading(params, api, series, theme) {
    const [laneWidth, rowHeight] = api.size([1, 1]);
    const [centre, y] = api.coord([api.value(0), 0]);
    const [x, top] = [centre - laneWidth / 2 + 2, y - rowHeight / 2];
    const thread = { x: x + 11.5, y: top + rowHeight, width: 1, height: params.coordSys.height - rowHeight * 1.5 };
    const fill = api.visual("color");
    const place = {
      x: x + 6,
      y,
      width: laneWidth - 12,
      lineHeight: 12,
      fontSize: 11,
      overflow: "break",
      fontWeight: 600,
    };
    return {
      type: "group",
      silent: true,
      children: [
        {
          type: "rect",
          shape: { x, y: top, width: laneWidth - 4, height: rowHeight, r: 5 },
          style: { fill, opacity: 0.3 },
        },
        { type: "rect", shape: thread, style: { fill } },
        text(theme, series.data[params.dataIndex].name, place),
      ],
    };
  }

  // A step's words stand to its right, on two lines if need be. To its left they could pass for
  // the neighbour's, so they go there only if even that leaves too little room.
  function beside(x, words, area, theme) {
    const gap = 11;
    const length = echarts.format.getTextRect(words, `700 12px ${theme.font}`).width;
    const [left, right] = [x - area.x - gap, area.x + area.width - x - gap];
    const side =
      length <= right * 1.7 || right >= left ? { x: x + gap, room: right } : { x: x - gap, room: left, align: "right" };
    const wrap = length > side.room ? { width: side.room, overflow: "break" } : {};
    return { x: side.x, align: side.align, lineHeight: 13, ...wrap };
  }

  // The datum [lane, first row, last row] as a step of a request: a bar over the
  // rows that passed while it lasted, and its words where it took effect.
  const step = (decisive) => (params, api, series, theme) => {
    const [laneWidth, rowHeight] = api.size([1, 1]);
    const [centre, y] = api.coord([api.value(0), api.value(2)]);
    const rowsPassed = api.value(2) - api.value(1);
    const top = rowsPassed > 0 ? y - (rowsPassed + 0.4) * rowHeight : y;
    const x = centre - laneWidth / 2 + 14;
    const fill = api.visual("color");
    const [words, fontWeight] = [series.data[params.dataIndex].name, decisive ? 700 : 400];
    const row = { x: params.coordSys.x, y: y - rowHeight / 2 + 1, width: params.coordSys.width, height: rowHeight - 2 };
    const wash = decisive ? echarts.color.lerp(0.1, [theme.surface, fill]) : theme.surface;
    const place = { ...beside(x, words, params.coordSys, theme), y, fontWeight, backgroundColor: wash };
    if (place.width && rowHeight > 40) place.y -= 6; // two lines grow upwards, clear of the statement
    const bar = { x: x - 3, y: top - 3, width: 6, height: y - top + 6, r: 3 };
    return {
      type: "group",
      children: [
        { type: "rect", silent: true, shape: { ...row, r: 5 }, style: { fill, opacity: decisive ? 0.1 : 0 } },
        { type: "rect", shape: bar, style: { fill, opacity: decisive ? 0.5 : 0.3 } },
        { type: "circle", shape: { cx: x, cy: y, r: decisive ? 6 : 3.5 }, style: { fill } },
        { ...text(theme, words, place), z2: 9 },
      ],
    };
  };

  // The datum [lane, row] as the statement under a step's words. It starts in its own lane, and is cut at the edge.
  function statement(params, api, series, theme) {
    const [centre, y] = api.coord([api.value(0), api.value(1)]);
    const area = params.coordSys;
    const words = series.data[params.dataIndex].name;
    const font = "11px ui-monospace, monospace";
    const end = area.x + area.width - 4;
    const x = centre - api.size([1, 1])[0] / 2 + 25;
    const style = { text: words, x, y: y + 9, font, fill: theme.muted, width: end - x, overflow: "truncate" };
    return { type: "text", style, z2: 9 };
  }

  globalThis.chartShapes = {
    box: box(),
    hatched: box(hatch),
    slab,
    band,
    whisker,
    heading,
    step: step(false),
    keyStep: step(true),
    statement,
  };
})();
