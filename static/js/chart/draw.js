// Draws each chart as it nears the screen, and keeps it fitted to its box and
// to the colour scheme.
(() => {
  const figures = [...document.querySelectorAll(".chart")];
  const plotOf = (figure) => figure.querySelector(".chart-plot");

  function draw(figure) {
    const plot = plotOf(figure);
    if (plot.clientWidth === 0) return;
    const { option, height } = chartOption(figure, plot.clientWidth);
    plot.style.height = `${height}px`;
    let chart = echarts.getInstanceByDom(plot);
    if (chart) {
      option.animation = false;
      chart.resize();
    } else {
      chart = echarts.init(plot);
      chart.on("click", ({ data }) => data?.link && location.assign(data.link));
    }
    chart.setOption(option, { notMerge: true });
    figure.dataset.drawn = plot.clientWidth;
  }

  const fit = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      const figure = target.closest(".chart");
      // Drawing may change the plot's height, which must not happen while sizes are being reported.
      if (Number(figure.dataset.drawn) !== target.clientWidth) requestAnimationFrame(() => draw(figure));
    }
  });

  // Observing a plot reports its size at once, which draws it for the first time.
  const approach = new IntersectionObserver(
    (entries) => {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        approach.unobserve(target);
        fit.observe(target);
      }
    },
    { rootMargin: "600px" },
  );

  // Every chart takes its room before any is drawn, so that the page does not jump under the reader.
  const widths = figures.map((figure) => plotOf(figure).clientWidth);

  for (const [i, figure] of figures.entries()) {
    const plot = plotOf(figure);
    const layout = JSON.parse(figure.dataset.layout);
    plot.style.height = `${chartSize(layout, widths[i]).height}px`;
    plot.style.minWidth = `${layout.minWidth ?? 0}px`;
    approach.observe(plot);
    for (const key of figure.querySelectorAll("[aria-pressed]")) {
      key.addEventListener("click", () => {
        key.ariaPressed = key.ariaPressed === "false";
        draw(figure);
      });
      const spotlight = (type) => () => echarts.getInstanceByDom(plot)?.dispatchAction({ type, seriesName: key.value });
      for (const event of ["pointerenter", "focus"]) key.addEventListener(event, spotlight("highlight"));
      for (const event of ["pointerleave", "blur"]) key.addEventListener(event, spotlight("downplay"));
    }
  }

  const redraw = () => figures.filter((figure) => figure.dataset.drawn).forEach(draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  addEventListener("beforeprint", () => figures.forEach(draw));
})();
