// Builds the form in the section Explore, with which a reader picks a benchmark, a metric and an axis.

/** @type {(select: HTMLSelectElement, names: string[], selected?: string) => void} */
function setOptions(select, names, selected) {
  select.replaceChildren(...names.map(name => new Option(name, name, false, name === selected)));
}

/**
 * Returns a group of checkboxes, one for each value of an axis.
 * @type {(axis: {name: string, values: string[]}) => Element}
 */
function axisFilter({ name, values }) {
  const checkbox = value =>
    element('label', {}, element('input', { type: 'checkbox', name, value, checked: '' }), value || 'none');
  return element('fieldset', {}, element('legend', {}, name), ...values.map(checkbox));
}

/**
 * Adds the form and its chart after `source`, which holds the benchmarks as JSON.
 * @type {(source: HTMLDataElement) => void}
 */
function addExplorer(source) {
  /** @type {Benchmark[]} */
  const benchmarks = JSON.parse(source.value);
  const benchmarkSelect = element('select', { name: 'benchmark' });
  const metricSelect = element('select', { name: 'metric' });
  const axisSelect = element('select', { name: 'x' });
  const filters = element('div');
  const chartArea = element('div');

  /** @type {() => void} */
  function showChoicesOfBenchmark() {
    const { cases, headline } = benchmarks[benchmarkSelect.selectedIndex];
    const axes = Object.keys(cases[0].axes).map(name =>
      ({ name, values: distinct(cases.map(oneCase => axisWords(oneCase, name))) }));
    // The axis with the most values comes first, and so is selected.
    axes.sort((a, b) => b.values.length - a.values.length);
    setOptions(metricSelect, distinct(cases.flatMap(oneCase => Object.keys(oneCase.metrics))), headline);
    setOptions(axisSelect, axes.map(axis => axis.name));
    filters.replaceChildren(...axes.filter(axis => axis.values.length > 1).map(axisFilter));
  }

  /** @type {() => void} */
  function redraw() {
    const benchmark = benchmarks[benchmarkSelect.selectedIndex];
    const unticked = [...filters.querySelectorAll('input:not(:checked)')];
    const isUnticked = oneCase => unticked.some(box => axisWords(oneCase, box.name) === box.value);
    const cases = benchmark.cases.filter(oneCase => metricSelect.value in oneCase.metrics && !isUnticked(oneCase));
    chartArea.replaceChildren(drawFigure(benchmark, cases, metricSelect.value, axisSelect.value));
  }

  const largest = benchmarks.reduce((a, b) => (b.cases.length > a.cases.length ? b : a));
  setOptions(benchmarkSelect, benchmarks.map(benchmark => benchmark.name), largest.name);
  const form = element('form', { class: 'card' },
    element('label', {}, 'Benchmark', benchmarkSelect),
    element('label', {}, 'Metric', metricSelect),
    element('label', {}, 'x axis', axisSelect),
    filters);
  benchmarkSelect.addEventListener('change', showChoicesOfBenchmark);
  form.addEventListener('change', redraw);
  source.after(element('div', { class: 'grid' }, form, chartArea));
  showChoicesOfBenchmark();
  redraw();
}

document.querySelectorAll('#explore > data').forEach(addExplorer);
