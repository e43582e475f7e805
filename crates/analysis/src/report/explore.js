// A chart of the reader's choice: any metric of a benchmark, against any of its axes.
const COLOURS = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#56b4e9', '#282828'];
const MOST_BARS = 60;

/**
 * @typedef {{axes: Object<string, [string, ?number]>, metrics: Object<string, [number, ?number, ?number, string]>}} Case
 * @typedef {{series: string, words: string, x: ?number, y: number, low: number, high: number}} Point
 */

/** @type {<T>(items: T[]) => T[]} */
const distinct = items => [...new Set(items)];

/** @type {(value: number, unit: string) => string} */
function inWords(value, unit) {
  const multiples = { s: [[1, 's'], [1e-3, 'ms'], [1e-6, 'us'], [1e-9, 'ns']], 1: [[0.01, '%']] }[unit]
    ?? [[1e12, 'T'], [1e9, 'G'], [1e6, 'M'], [1e3, 'k'], [1, '']].map(([size, prefix]) => [size, prefix + unit.replace('1/', '/')]);
  const [size, name] = multiples.find(([size]) => Math.abs(value) >= size * 0.9995) ?? multiples.at(-1);
  return `${Number((value / size).toPrecision(3))} ${name}`;
}

/**
 * Places values from pixel `first` to `last`: by logarithms if they span a factor of 20, else from 0.
 * @type {(values: number[], first: number, last: number) => {place: (value: number) => number, ticks: number[]}}
 */
function scale(values, first, last) {
  const [least, most] = [Math.min, Math.max].map(pick => values.reduce((a, b) => pick(a, b)));
  const isLogarithmic = least > 0 && most > 20 * least;
  const [low, high] = isLogarithmic ? [least, most].map(Math.log10) : [Math.min(least, 0), Math.max(most, 0) || 1];
  const power = isLogarithmic ? 1 : 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = [1, 2, 5, 10].map(it => it * power).find(it => (high - low) / it <= 5) ?? 100 * power;
  const [start, end] = [Math.floor(low / step), Math.ceil(high / step)];
  const share = value => ((isLogarithmic ? Math.log10(Math.max(value, least / 10)) : value) / step - start) / (end - start);
  const ticks = Array.from({ length: end - start + 1 }, (_, at) => (start + at) * step);
  return {
    place: value => first + Math.min(Math.max(share(value), 0), 1) * (last - first),
    ticks: isLogarithmic ? ticks.map(it => 10 ** it) : ticks,
  };
}

/** @type {(points: Point[], colour: (series: string) => string, axis: string, unit: string) => [number, Element[]]} */
function drawLines(points, colour, axis, unit) {
  const stops = [...new Map(points.map(it => [it.x, it.words]))].sort((a, b) => a[0] - b[0]);
  const along = x => (stops[0][0] > 0 ? Math.log(x) : x);
  const [start, end] = [stops[0][0], stops.at(-1)[0]].map(along);
  const x = value => 90 + (along(value) - start) / (end - start) * 330;
  const y = scale(points.map(it => it.y), 240, 12);
  const parts = y.ticks.flatMap(tick => [
    make('svg:path', { d: `M78,${y.place(tick)}H440`, stroke: '#e4e7ec' }),
    label(72, y.place(tick) + 4, inWords(tick, unit), { 'text-anchor': 'end' })]);
  let free = 0;
  for (const [value, words] of stops.filter(it => x(it[0]) >= free && (free = x(it[0]) + 70))) {
    parts.push(label(x(value), 260, words.match(/\d+( \w*B)?/)?.[0] ?? value, { 'text-anchor': 'middle' }));
  }
  for (const series of distinct(points.map(it => it.series))) {
    const own = points.filter(it => it.series === series).sort((a, b) => a.x - b.x);
    const through = (list, end) => list.map(it => `${x(it.x)},${y.place(it[end])}`).join(' ');
    parts.push(
      make('svg:polygon', { points: `${through(own, 'high')} ${through([...own].reverse(), 'low')}`, fill: colour(series), opacity: 0.18 }),
      make('svg:polyline', { points: through(own, 'y'), fill: 'none', stroke: colour(series), 'stroke-width': 2 }),
      ...own.map(it => make('svg:circle', { cx: x(it.x), cy: y.place(it.y), r: 3, fill: colour(series) })));
  }
  return [290, [...parts, label(259, 282, axis, { 'text-anchor': 'middle' })]];
}

/** @type {typeof drawLines} */
function drawBars(points, colour, axis, unit) {
  const largest = Math.max(...points.map(it => it.y), Number.MIN_VALUE);
  const x = value => 2 + Math.min(Math.max(value / largest * 340, 0), 370);
  const parts = [];
  let top = 0;
  for (const words of distinct(points.map(it => it.words))) {
    parts.push(label(2, (top += 22) - 5, words));
    for (const it of points.filter(it => it.words === words)) {
      const own = { fill: colour(it.series) };
      parts.push(make('svg:g', own,
        make('svg:rect', { x: 2, y: top, width: x(it.y) - 2, height: 14 }),
        make('svg:path', { d: `M${x(it.low)},${top + 3}v8m0,-4H${x(it.high)}m0,-4v8`, stroke: INK, fill: 'none' }),
        label(458, (top += 17) - 5, inWords(it.y, unit), { 'text-anchor': 'end' })));
    }
  }
  return [top + 6, parts];
}

/** @type {(benchmark: {name: string, note: string}, cases: Case[], metric: string, axis: string) => Element} */
function draw(benchmark, cases, metric, axis) {
  if (cases.length === 0) return make('p', {}, 'No case is left; tick more.');
  const others = Object.keys(cases[0].axes).filter(key => key !== axis);
  const varies = new Set(others.filter(key => distinct(cases.map(it => it.axes[key][0])).length > 1));
  const describe = (it, differing) => others.filter(key => varies.has(key) === differing).map(key => it.axes[key][0]).filter(Boolean).join(', ');
  const points = cases.map(it => {
    const [[words, x], [y, low, high]] = [it.axes[axis], it.metrics[metric]];
    return { series: describe(it, true), words, x, y, low: low ?? y, high: high ?? y };
  });
  const [names, unit] = [distinct(points.map(it => it.series)), cases[0].metrics[metric][3]];
  const isCurve = points.every(it => it.x !== null) && distinct(points.map(it => it.x)).length > 1;
  const kept = points.filter(it => names.indexOf(it.series) < COLOURS.length).slice(0, isCurve ? undefined : MOST_BARS);
  const colour = series => COLOURS[names.indexOf(series)];
  const [height, parts] = (isCurve ? drawLines : drawBars)(kept, colour, axis, unit);
  const legend = distinct(kept.map(it => it.series)).filter(Boolean);
  const rows = kept.map(it => [it.series ? legend.indexOf(it.series) : '', it.x ?? it.words, it.y, it.low, it.high]);
  const cut = kept.length < points.length ? `${kept.length} of ${points.length} cases fit; tick fewer.` : '';
  return equip(make('figure', {},
    make('figcaption', {},
      make('b', {}, `${benchmark.name}: ${metric.replaceAll('_', ' ')} against ${axis}`),
      make('span', {}, [describe(cases[0], false), benchmark.note, cut].filter(Boolean).join('. '))),
    make('svg:svg', { viewBox: `0 0 460 ${height}` }, ...parts),
    make('ul', { class: 'legend' }, ...legend.map(it => make('li', { 'data-colour': colour(it) }, make('i', { style: `background:${colour(it)}` }), it))),
    make('data', { value: JSON.stringify([['series', axis, `${metric} (${unit})`, 'low', 'high'], ...rows]) })));
}

for (const source of document.querySelectorAll('#explore > data')) {
  const benchmarks = JSON.parse(source.value);
  const [which, metric, axis] = ['benchmark', 'metric', 'x'].map(name => make('select', { name }));
  const [filters, place] = [make('div'), make('div')];
  const offer = (select, names, chosen) => select.replaceChildren(...names.map(it => new Option(it, it, false, it === chosen)));
  const redraw = () => {
    const dropped = [...filters.querySelectorAll('input:not(:checked)')];
    const isKept = it => metric.value in it.metrics && !dropped.some(box => it.axes[box.name][0] === box.value);
    const benchmark = benchmarks[which.selectedIndex];
    place.replaceChildren(draw(benchmark, benchmark.cases.filter(isKept), metric.value, axis.value));
  };
  which.onchange = () => {
    const { cases, headline } = benchmarks[which.selectedIndex];
    const axes = Object.keys(cases[0].axes).map(key => [key, distinct(cases.map(it => it.axes[key][0]))]);
    axes.sort((a, b) => b[1].length - a[1].length);
    offer(metric, distinct(cases.flatMap(it => Object.keys(it.metrics))), headline);
    offer(axis, axes.map(it => it[0]));
    const box = (name, value) => make('label', {}, make('input', { type: 'checkbox', name, value, checked: '' }), value || 'none');
    filters.replaceChildren(...axes.filter(it => it[1].length > 1).map(([key, values]) =>
      make('fieldset', {}, make('legend', {}, key), ...values.map(it => box(key, it)))));
  };
  offer(which, benchmarks.map(it => it.name), benchmarks.reduce((a, b) => (b.cases.length > a.cases.length ? b : a)).name);
  const choices = [['Benchmark', which], ['Metric', metric], ['x axis', axis]].map(it => make('label', {}, ...it));
  source.after(make('div', { class: 'grid' }, Object.assign(make('form', { class: 'card' }, ...choices, filters), { onchange: redraw }), place));
  which.onchange();
  redraw();
}
