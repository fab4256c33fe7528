const seriesColors = 8;

// From which step in seconds a row applies; the usual label; the label where the year, month, day,
// hour, minute or second changes; and whether that adds to the usual one.
const timeTicks = [
  [28 * 86400, "{MMM} {YYYY}", null, null, null, null, null, null, 1],
  [86400, "{MMM} {D}", null, null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{MMM} {D}", null, "\n{MMM} {D}", null, null, null, 1],
  [1, "{HH}:{mm}:{ss}", "\n{MMM} {D}", null, "\n{MMM} {D}", null, null, null, 1],
  [0.001, "{ss}.{fff} s", "\n{HH}:{mm}", null, "\n{HH}:{mm}", null, "\n{HH}:{mm}", null, 1],
];

/** @param {string} name */
function themeColor(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}

/**
 * @param {SeriesData} series
 * @param {number} index
 */
function colorName(series, index) {
  return series.style === "limit" ? "--muted" : `--series-${(index % seriesColors) + 1}`;
}

/**
 * @param {SeriesData} series
 * @param {number} index
 * @returns {uPlot.Series}
 */
function plotSeries(series, index) {
  const stroke = () => themeColor(colorName(series, index));
  const line = { stroke, width: 1.75, spanGaps: true, points: { show: series.values.length === 1, fill: stroke } };
  switch (series.style) {
    case "area": return { ...line, fill: () => `${stroke()}1f` };
    case "dots": return { ...line, paths: () => null, points: { show: true, size: series.values.length > 500 ? 2.5 : 5, width: 0, fill: stroke } };
    case "limit": return { ...line, width: 1, dash: [5, 4] };
    default: return line;
  }
}

/**
 * A distant limit would flatten the lines that matter, so it waits to be ticked in the legend.
 * @param {ChartData} chart
 * @param {SeriesData} series
 */
function startsShown(chart, series) {
  /** @param {SeriesData} line */
  const peak = ({ values }) => values.reduce((/** @type {number} */ most, value) => Math.max(most, value ?? 0), 0);
  return series.style !== "limit" || chart.series.some((other) => other !== series && peak(other) > peak(series) / 5);
}

/**
 * @param {Unit} unit
 * @returns {uPlot.Axis[]}
 */
function plotAxes(unit) {
  const common = { stroke: () => themeColor("--muted"), font: "11px system-ui, sans-serif", ticks: { show: false } };
  return [
    { ...common, grid: { show: false }, space: (_plot, _axis, _min, _max, width) => Math.max(76, width / 7), size: 40, values: timeTicks },
    {
      ...common,
      size: 62,
      grid: { stroke: () => themeColor("--line"), width: 1 },
      filter: (_, ticks) => ticks.map((tick) => (unit === "seconds" || Number.isInteger(tick) ? tick : null)),
      values: (_, ticks) => ticks.map((tick) => (tick === null ? "" : formatters[unit](tick))),
    },
  ];
}

/**
 * The span of time that a chart shows. All charts zoom together.
 * @param {number[]} times
 * @returns {[number, number]}
 */
function shownSpan(times) {
  const [from, to] = address.get("time").split("-").map(Number);
  if (from < to && Number.isFinite(to)) return [from, to];
  const [first, last] = [times[0], times[times.length - 1]];
  return first < last ? [first, last] : [first - 60, first + 60];
}

/**
 * @param {number[]} times
 * @param {number} from
 * @param {number} to
 */
function zoomTo(times, from, to) {
  const [first, last] = [times[0], times[times.length - 1]];
  const isWhole = from <= first && to >= last;
  return { time: isWhole ? "" : `${Math.max(first, from).toFixed(3)}-${Math.min(last, to).toFixed(3)}` };
}

/**
 * Arrow keys move the cursor, plus and minus zoom around it, and Escape zooms out.
 * @param {uPlot} plot
 * @param {number[]} times
 * @param {KeyboardEvent} event
 */
function steerChart(plot, times, event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const last = times.length - 1;
  const step = event.shiftKey ? Math.ceil(times.length / 20) : 1;
  const at = plot.cursor.idx ?? last;
  /** @type {Record<string, number | undefined>} */
  const moves = { ArrowLeft: at - step, ArrowRight: at + step, Home: 0, End: last };
  /** @type {Record<string, number | undefined>} */
  const zooms = { "+": 0.5, "=": 0.5, "-": 2, Escape: Infinity };
  if (!(event.key in moves || event.key in zooms)) return;
  event.preventDefault();

  const time = times[Math.max(0, Math.min(last, moves[event.key] ?? at))];
  const [from, to] = shownSpan(times);
  if (event.key in zooms || time < from || time > to) {
    const half = ((to - from) * (zooms[event.key] ?? 1)) / 2;
    address.edit(zoomTo(times, time - half, time + half));
  }
  plot.setCursor({ left: plot.valToPos(time, "x"), top: 0 });
}

/** @type {Set<uPlot>} */
const plots = new Set();

/**
 * What the reader has ticked in legends, by chart and series. It outlasts a redraw.
 * @type {Map<string, boolean>}
 */
const tickedSeries = new Map();

/** Fits each chart to its box, the theme and the zoom, and frees those that have left the page. */
function refitCharts() {
  for (const plot of plots) {
    const area = plot.root.parentElement;
    if (!area?.isConnected) {
      plots.delete(plot);
      plot.destroy();
      continue;
    }
    const [min, max] = shownSpan(/** @type {number[]} */ (plot.data[0]));
    plot.batch(() => {
      plot.setSize({ width: area.clientWidth, height: area.clientHeight });
      plot.setScale("x", { min, max });
    });
  }
}

/**
 * Appends a time chart whose legend reads out the point under the cursor, or else the newest.
 * @param {HTMLElement} parent
 * @param {number[]} clock the time of each value
 * @param {ChartData} chart
 * @param {(label: string) => Node} [labelOf]
 */
function addChart(parent, clock, chart, labelOf = (label) => element("bdi", {}, label)) {
  // uPlot needs rising times, and a clock can be set back.
  let latest = -Infinity;
  const times = clock.map((time) => (latest = Math.max(latest, time)));
  const when = span("muted");
  const readouts = chart.series.map(() => span("value"));
  const shown = chart.series.map((series) => tickedSeries.get(chart.title + series.label) ?? startsShown(chart, series));
  const legend = element("ul", { className: "legend" }, ...chart.series.map((series, i) => {
    const toggle = element("input", { type: "checkbox", checked: shown[i], ariaLabel: `Show ${series.label}` });
    toggle.onchange = () => {
      tickedSeries.set(chart.title + series.label, toggle.checked);
      plot.setSeries(i + 1, { show: toggle.checked });
    };
    toggle.style.color = `var(${colorName(series, i)})`;
    return element("li", {}, toggle, labelOf(series.label), readouts[i]);
  }));
  const area = element("div", {
    className: "plot",
    tabIndex: 0,
    role: "application",
    ariaLabel: `${chart.title}. Arrow keys read the values, plus and minus zoom.`,
    onkeydown: (event) => steerChart(plot, times, event),
    ondblclick: () => address.set({ time: "" }),
    onfocus: () => (legend.ariaLive = "polite"),
    onblur: () => (legend.ariaLive = "off"),
  });
  const figure = element("figure", { className: "card" }, element("figcaption", {}, element("h3", {}, chart.title), when), area, legend);
  parent.append(figure);

  /** @param {number | null | undefined} at */
  const readOut = (at) => {
    when.textContent = formatTime(times[at ?? times.length - 1]);
    chart.series.forEach(({ values }, i) => {
      const value = at == null ? values.findLast((known) => known !== null) : values[at];
      readouts[i].textContent = value == null ? "–" : formatters[chart.unit](value);
    });
  };
  const zoomToSelection = () => {
    const { left, width } = plot.select;
    if (width === 0) return;
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    address.set(zoomTo(times, plot.posToVal(left, "x"), plot.posToVal(left + width, "x")));
  };
  /** @type {uPlot} */
  const plot = new uPlot({
    width: area.clientWidth,
    height: area.clientHeight,
    legend: { show: false },
    cursor: { y: false, drag: { setScale: false, dist: 4 } },
    scales: { x: { range: () => shownSpan(times) }, y: { range: (_, _min, max) => [0, max * 1.08 || 1] } },
    axes: plotAxes(chart.unit),
    series: [{}, ...chart.series.map((series, i) => ({ ...plotSeries(series, i), show: shown[i] }))],
    hooks: { setCursor: [({ cursor }) => readOut(cursor.idx)], setSelect: [zoomToSelection] },
  }, [times, ...chart.series.map((series) => series.values)], area);
  plots.add(plot);
  readOut(null);
}
