// Draws each chart as it nears the screen, and keeps it fitted to its box and
// to the colour scheme.

const figures = [...document.querySelectorAll(".chart")];
const plotOf = (figure) => figure.querySelector(".chart-plot");

function draw(figure) {
  const plot = plotOf(figure);
  if (plot.clientWidth === 0) return;
  const { option } = chartOption(figure, plot.clientWidth);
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
    if (Number(figure.dataset.drawn) !== target.clientWidth) draw(figure);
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

for (const figure of figures) {
  const plot = plotOf(figure);
  plot.style.height = `${figure.dataset.height}px`;
  plot.style.minWidth = `${figure.dataset.minWidth}px`;
  approach.observe(plot);
  for (const key of figure.querySelectorAll("[aria-pressed]")) {
    key.addEventListener("click", () => {
      key.ariaPressed = key.ariaPressed === "false";
      draw(figure);
    });
    const spotlight = (type) => () =>
      echarts.getInstanceByDom(plot)?.dispatchAction({ type, seriesName: key.value });
    for (const event of ["pointerenter", "focus"]) key.addEventListener(event, spotlight("highlight"));
    for (const event of ["pointerleave", "blur"]) key.addEventListener(event, spotlight("downplay"));
  }
}

const redraw = () => figures.filter((figure) => figure.dataset.drawn).forEach(draw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
new MutationObserver(redraw).observe(document.documentElement, { attributeFilter: ["data-theme"] });
addEventListener("beforeprint", () => figures.forEach(draw));
