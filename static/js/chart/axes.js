// Gives an axis its colours, its ticks and the format of its unit.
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
    localTime,
  };

  // Round values between the ends of a log axis: powers of ten, and their 2s and 5s where those are too few.
  function logTicks({ min, max, axisLabel }) {
    const steps = max / min <= 250 ? [1, 2, 5] : [1];
    const ticks = axisLabel.formatter === "percentile" && steps.length === 1 ? [2] : [];
    for (let power = Math.floor(Math.log10(min)); 10 ** power <= max * 1.001; power++) {
      ticks.push(...steps.map((step) => Number(`${step}e${power}`)));
    }
    return ticks.filter((tick) => tick >= min && tick <= max).sort((a, b) => a - b);
  }

  globalThis.chartAxis = (axis, theme) => {
    const lineStyle = { color: theme.rule };
    axis.nameTextStyle = { color: theme.muted, fontSize: 11 };
    axis.axisLine = { lineStyle, onZero: false, ...axis.axisLine };
    const { formatter, interval } = axis.axisLabel;
    const halves = formatter === "mirror" ? axis.data : undefined;
    const customValues = axis.type === "log" ? logTicks(axis) : halves && [-0.5, 0.5];
    axis.axisTick = { show: false, customValues: halves ? [0] : customValues };
    axis.splitLine = { lineStyle, ...axis.splitLine };
    const type = { color: theme.muted, fontSize: 11, lineHeight: 12 };
    axis.axisLabel = { ...type, hideOverlap: true, customValues, ...axis.axisLabel };
    axis.axisLabel.formatter = halves ? (value) => halves[value + 0.5] : formats[formatter];
    if (axis.type === "log") axis.startValue = axis.min; // where its bars start
    if (interval) axis.axisLabel.interval = Number(interval);
  };
})();
