// Saves a chart as a PNG that stands on its own: title, key and background.
(() => {
  const width = 960;
  const margin = 24;
  const scale = 2;
  const lineHeight = 22;

  // Sets pieces left to right in lines, and returns the y below the last line.
  function flow(pen, pieces, top) {
    let [x, y] = [margin, top];
    for (const piece of pieces) {
      pen.font = piece.font;
      const length = pen.measureText(piece.words).width + (piece.swatch ? 42 : 4);
      if (x > margin && x + length > width + margin) [x, y] = [margin, y + lineHeight];
      Object.assign(piece, { x, y });
      x += length;
    }
    return pieces.length > 0 ? y + lineHeight : top;
  }

  function heading(figure, theme) {
    const words = (text, font, colour) =>
      text
        .split(/\s+/)
        .filter(Boolean)
        .map((word) => ({ words: word, font: `${font} ${theme.font}`, colour }));
    const keys = [...figure.querySelectorAll(".chart-keys li:not(:has([aria-pressed=false]))")];
    return [
      words(figure.querySelector(".chart-title").textContent, "600 17px", theme.text),
      words(document.querySelector("h1").textContent, "13px", theme.muted),
      words(figure.querySelector(".chart-note")?.textContent ?? "", "13px", theme.muted),
      keys.map((key) => ({
        words: key.textContent.trim(),
        font: `12px ${theme.font}`,
        colour: theme.text,
        swatch: key.querySelector("path"),
      })),
    ];
  }

  function write(pen, { words, font, colour, swatch, x, y }) {
    if (swatch) {
      const { stroke, strokeWidth, strokeDasharray } = getComputedStyle(swatch);
      pen.save();
      pen.translate(x, y);
      Object.assign(pen, { strokeStyle: stroke, lineWidth: Number.parseFloat(strokeWidth) });
      pen.setLineDash((strokeDasharray.match(/[\d.]+/g) ?? []).map(Number));
      pen.stroke(new Path2D(swatch.getAttribute("d")));
      pen.restore();
    }
    Object.assign(pen, { font, fillStyle: colour, textBaseline: "top" });
    pen.fillText(words, swatch ? x + 27 : x, y);
  }

  // The image is drawn afresh at one width, so a phone saves what a desktop does.
  function plot(option, height) {
    const chart = echarts.init(document.createElement("div"), null, { width, height });
    chart.setOption({ ...option, animation: false });
    const canvas = chart.renderToCanvas({ pixelRatio: scale });
    chart.dispose();
    return canvas;
  }

  function save(figure) {
    const { option, theme, height } = chartOption(figure, width);
    const drawing = plot(option, height);
    const canvas = document.createElement("canvas");
    const pen = canvas.getContext("2d");
    const blocks = heading(figure, theme);
    const top = blocks.reduce((y, pieces) => flow(pen, pieces, y), margin);

    canvas.width = (width + 2 * margin) * scale;
    canvas.height = drawing.height + (top + margin) * scale;
    pen.fillStyle = theme.surface;
    pen.fillRect(0, 0, canvas.width, canvas.height);
    pen.drawImage(drawing, margin * scale, top * scale);
    pen.scale(scale, scale);
    for (const piece of blocks.flat()) write(pen, piece);

    const title = figure.querySelector(".chart-title").textContent.toLowerCase();
    const link = document.createElement("a");
    link.download = `locklab-${title.match(/[\p{L}\p{N}]+/gu).join("-")}.png`;
    link.href = canvas.toDataURL("image/png");
    link.click();
  }

  document.addEventListener("click", (event) => {
    const figure = event.target.closest(".chart-save")?.closest(".chart");
    if (figure) save(figure);
  });
})();
