// Draws one metric of a benchmark against one of its axes, for the section Explore.
const COLOURS = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#56b4e9', '#282828'];
const MAX_BARS = 60;

/**
 * @typedef {[words: string, number: ?number]} AxisValue
 * @typedef {[value: number, low: ?number, high: ?number, unit: string]} Metric
 * @typedef {{axes: Object<string, AxisValue>, metrics: Object<string, Metric>}} Case
 * @typedef {{name: string, headline: string, note: string, cases: Case[]}} Benchmark
 * @typedef {{series: string, words: string, x: ?number, y: number, low: number, high: number}} Point
 * @typedef {{height: number, shapes: Element[]}} Drawing
 */

/** @type {<T>(items: T[]) => T[]} */
function distinct(items) {
  return [...new Set(items)];
}

/** @type {(oneCase: Case, axis: string) => string} */
function axisWords(oneCase, axis) {
  const [words] = oneCase.axes[axis];
  return words;
}

/**
 * Returns the multiples of a unit with their names, from the largest to the smallest.
 * @type {(unit: string) => Array<[number, string]>}
 */
function multiplesOf(unit) {
  if (unit === 's') {
    return [[1, 's'], [1e-3, 'ms'], [1e-6, 'us'], [1e-9, 'ns']];
  }
  if (unit === '1') {
    return [[0.01, '%']];
  }
  const prefixes = [[1e12, 'T'], [1e9, 'G'], [1e6, 'M'], [1e3, 'k'], [1, '']];
  return prefixes.map(([factor, prefix]) => [factor, prefix + unit.replace('1/', '/')]);
}

/** @type {(value: number, unit: string) => string} */
function withUnit(value, unit) {
  const multiples = multiplesOf(unit);
  // A value that rounds up to a multiple is shown in that multiple.
  const fitting = multiples.find(([factor]) => Math.abs(value) >= factor * 0.9995);
  const [factor, name] = fitting ?? multiples.at(-1);
  return `${Number((value / factor).toPrecision(3))} ${name}`;
}

/**
 * Maps values to pixels. The scale is logarithmic if the values span a factor of 20, and otherwise
 * linear from 0.
 * @type {(values: number[], firstPixel: number, lastPixel: number) => {pixel: (value: number) => number, ticks: number[]}}
 */
function valueScale(values, firstPixel, lastPixel) {
  const least = values.reduce((a, b) => Math.min(a, b));
  const most = values.reduce((a, b) => Math.max(a, b));
  const isLogarithmic = least > 0 && most > 20 * least;
  const position = value => (isLogarithmic ? Math.log10(Math.max(value, least / 10)) : value);
  const low = isLogarithmic ? position(least) : Math.min(least, 0);
  const high = isLogarithmic ? position(most) : Math.max(most, 0) || 1;

  const powerOfTen = isLogarithmic ? 1 : 10 ** Math.floor(Math.log10((high - low) / 5));
  const steps = [1, 2, 5, 10].map(factor => factor * powerOfTen);
  const step = steps.find(candidate => (high - low) / candidate <= 5) ?? 100 * powerOfTen;
  const firstTick = Math.floor(low / step);
  const lastTick = Math.ceil(high / step);
  const ticks = [];
  for (let tick = firstTick; tick <= lastTick; tick++) {
    ticks.push(isLogarithmic ? 10 ** (tick * step) : tick * step);
  }

  const pixel = value => {
    const share = (position(value) / step - firstTick) / (lastTick - firstTick);
    return firstPixel + Math.min(Math.max(share, 0), 1) * (lastPixel - firstPixel);
  };
  return { pixel, ticks };
}

/** @type {(points: Point[], colourOf: (series: string) => string, axis: string, unit: string) => Drawing} */
function drawLines(points, colourOf, axis, unit) {
  const MIN_TICK_SPACING = 70;
  const wordsByX = new Map(points.map(point => [point.x, point.words]));
  const xValues = [...wordsByX.keys()].sort((a, b) => a - b);
  const position = x => (xValues[0] > 0 ? Math.log(x) : x);
  const start = position(xValues[0]);
  const end = position(xValues.at(-1));
  const xPixel = x => 90 + (position(x) - start) / (end - start) * 330;
  const yScale = valueScale(points.map(point => point.y), 240, 12);

  const shapes = [];
  for (const tick of yScale.ticks) {
    const y = yScale.pixel(tick);
    shapes.push(element('svg:path', { d: `M78,${y}H440`, stroke: '#e4e7ec' }));
    shapes.push(svgText(72, y + 4, withUnit(tick, unit), { 'text-anchor': 'end' }));
  }
  let nextFreePixel = 0;
  for (const x of xValues) {
    if (xPixel(x) < nextFreePixel) {
      continue;
    }
    nextFreePixel = xPixel(x) + MIN_TICK_SPACING;
    // Of words such as "4 KiB table" or "2 threads", the tick shows only "4 KiB" or "2".
    const text = wordsByX.get(x).match(/\d+( \w*B)?/)?.[0] ?? x;
    shapes.push(svgText(xPixel(x), 260, text, { 'text-anchor': 'middle' }));
  }

  const coordinates = (list, field) =>
    list.map(point => `${xPixel(point.x)},${yScale.pixel(point[field])}`).join(' ');
  for (const series of distinct(points.map(point => point.series))) {
    const line = points.filter(point => point.series === series).sort((a, b) => a.x - b.x);
    const colour = colourOf(series);
    const band = `${coordinates(line, 'high')} ${coordinates([...line].reverse(), 'low')}`;
    shapes.push(element('svg:polygon', { points: band, fill: colour, opacity: 0.18 }));
    shapes.push(element('svg:polyline', { points: coordinates(line, 'y'), fill: 'none', stroke: colour, 'stroke-width': 2 }));
    for (const point of line) {
      shapes.push(element('svg:circle', { cx: xPixel(point.x), cy: yScale.pixel(point.y), r: 3, fill: colour }));
    }
  }
  shapes.push(svgText(259, 282, axis, { 'text-anchor': 'middle' }));
  return { height: 290, shapes };
}

/** @type {(points: Point[], colourOf: (series: string) => string, unit: string) => Drawing} */
function drawBars(points, colourOf, unit) {
  const largest = Math.max(...points.map(point => point.y), Number.MIN_VALUE);
  const xPixel = value => 2 + Math.min(Math.max(value / largest * 340, 0), 370);
  const shapes = [];
  let top = 0;
  for (const words of distinct(points.map(point => point.words))) {
    shapes.push(svgText(2, top + 17, words));
    top += 22;
    for (const point of points.filter(candidate => candidate.words === words)) {
      const errorBar = `M${xPixel(point.low)},${top + 3}v8m0,-4H${xPixel(point.high)}m0,-4v8`;
      shapes.push(element('svg:g', { fill: colourOf(point.series) },
        element('svg:rect', { x: 2, y: top, width: xPixel(point.y) - 2, height: 14 }),
        element('svg:path', { d: errorBar, stroke: TEXT_COLOUR, fill: 'none' }),
        svgText(458, top + 12, withUnit(point.y, unit), { 'text-anchor': 'end' })));
      top += 17;
    }
  }
  return { height: top + 6, shapes };
}

/** @type {(benchmark: Benchmark, cases: Case[], metric: string, axis: string) => Element} */
function drawFigure(benchmark, cases, metric, axis) {
  if (cases.length === 0) {
    return element('p', {}, 'No case is left; tick more.');
  }
  const otherAxes = Object.keys(cases[0].axes).filter(key => key !== axis);
  const varyingAxes = otherAxes.filter(key => distinct(cases.map(each => axisWords(each, key))).length > 1);
  const commonAxes = otherAxes.filter(key => !varyingAxes.includes(key));
  const describe = (oneCase, keys) => keys.map(key => axisWords(oneCase, key)).filter(Boolean).join(', ');

  const allPoints = cases.map(oneCase => {
    const [words, x] = oneCase.axes[axis];
    const [y, low, high] = oneCase.metrics[metric];
    return { series: describe(oneCase, varyingAxes), words, x, y, low: low ?? y, high: high ?? y };
  });
  const [, , , unit] = cases[0].metrics[metric];
  const seriesNames = distinct(allPoints.map(point => point.series));
  const colourOf = series => COLOURS[seriesNames.indexOf(series)];
  const xValues = distinct(allPoints.map(point => point.x));
  const isLineChart = xValues.length > 1 && !xValues.includes(null);

  let points = allPoints.filter(point => colourOf(point.series) !== undefined);
  if (!isLineChart) {
    points = points.slice(0, MAX_BARS);
  }
  const drawing = isLineChart ? drawLines(points, colourOf, axis, unit) : drawBars(points, colourOf, unit);

  const subtitle = [describe(cases[0], commonAxes), benchmark.note];
  if (points.length < allPoints.length) {
    subtitle.push(`${points.length} of ${allPoints.length} cases fit; tick fewer.`);
  }
  const caption = element('figcaption', {},
    element('b', {}, `${benchmark.name}: ${metric.replaceAll('_', ' ')} against ${axis}`),
    element('span', {}, subtitle.filter(Boolean).join('. ')));

  const legendNames = distinct(points.map(point => point.series)).filter(Boolean);
  const legendEntry = name =>
    element('li', { 'data-colour': colourOf(name) }, element('i', { style: `background:${colourOf(name)}` }), name);
  const rows = [['series', axis, `${metric} (${unit})`, 'low', 'high']];
  for (const point of points) {
    const legendIndex = point.series ? legendNames.indexOf(point.series) : '';
    rows.push([legendIndex, point.x ?? point.words, point.y, point.low, point.high]);
  }
  return addControls(element('figure', {},
    caption,
    element('svg:svg', { viewBox: `0 0 460 ${drawing.height}` }, ...drawing.shapes),
    element('ul', { class: 'legend' }, ...legendNames.map(legendEntry)),
    element('data', { value: JSON.stringify(rows) })));
}
