// What a reader can do with any chart: hide a series, and save it as SVG or its data as CSV.
'use strict';
const INK = '#3c4450';

/**
 * Text goes in as text, never as markup.
 * @param {string} tag  With `svg:` in front for an element of a drawing.
 * @param {Object<string, string|number>} attributes
 * @param {...(Node|string)} children
 * @returns {Element}
 */
function make(tag, attributes = {}, ...children) {
  const element = tag.startsWith('svg:')
    ? document.createElementNS('http://www.w3.org/2000/svg', tag.slice(4))
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** @type {(x: number, y: number, text: string, more?: Object) => Element} */
const label = (x, y, text, more = {}) =>
  make('svg:text', { x, y, fill: INK, 'font-family': 'sans-serif', 'font-size': 13, ...more }, text);

/** @type {(figure: Element) => Element[]} */
const legendOf = figure => [...figure.querySelectorAll('.legend li')];

/** @type {(key: Element) => boolean} */
const isShown = key => key.getAttribute('aria-pressed') !== 'false';

/** @type {(figure: Element) => Array<Array<string|number|null>>} */
const dataOf = figure => JSON.parse(figure.querySelector('data').value);

/**
 * The chart on white, with its titles and legend, and without what is hidden.
 * @type {(figure: Element) => string}
 */
function svgOf(figure) {
  const chart = figure.querySelector('svg').cloneNode(true);
  const [, , width, height] = chart.getAttribute('viewBox').split(' ').map(Number);
  const page = make('svg:svg', {}, make('svg:rect', { width: '100%', height: '100%', fill: '#fff' }));
  let y = 4;
  const write = (x, text, more) => {
    for (const line of text.match(/\S.{0,56}(?=\s|$)|\S{1,57}/g) ?? []) page.append(label(x, y += 17, line, more));
  };
  write(6, figure.querySelector('figcaption b').textContent, { 'font-weight': 'bold' });
  write(6, figure.querySelector('figcaption span').textContent);
  chart.querySelectorAll('[display="none"]').forEach(part => part.remove());
  page.append(make('svg:g', { transform: `translate(0 ${y += 6})` }, ...chart.childNodes));
  y += height - 6;
  for (const key of legendOf(figure).filter(isShown)) {
    page.append(make('svg:rect', { x: 8, y: y + 10, width: 18, height: 4, fill: key.dataset.colour }));
    write(32, key.textContent);
  }
  for (const scale of figure.querySelectorAll('.scale')) {
    const stops = scale.dataset.stops.split(',').map((colour, at) => make('svg:stop', { offset: at / 2, 'stop-color': colour }));
    page.append(
      make('svg:linearGradient', { id: 'heat' }, ...stops),
      make('svg:rect', { x: 90, y: (y += 20) - 10, width: width - 180, height: 10, fill: 'url(#heat)' }),
      label(6, y, scale.firstChild.textContent),
      label(width - 84, y, scale.lastChild.textContent));
  }
  Object.entries({ width, height: y + 10, viewBox: `0 0 ${width} ${y + 10}` }).forEach(pair => page.setAttribute(...pair));
  return new XMLSerializer().serializeToString(page);
}

/** @type {(figure: Element) => string} */
function csvOf(figure) {
  const [headings, ...rows] = dataOf(figure);
  const keys = row => (headings[0] === 'series' ? legendOf(figure)[row[0]] : undefined);
  const shown = rows.filter(row => !keys(row) || isShown(keys(row)));
  const named = shown.map(row => [keys(row)?.textContent ?? row[0], ...row.slice(1)]);
  // An apostrophe keeps a spreadsheet from running text as a formula.
  const cell = value => typeof value === 'string'
    ? `"${value.replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"`
    : value ?? '';
  return [headings, ...named].map(row => row.map(cell).join(',') + '\n').join('');
}

/** @type {(figure: Element) => Element} */
function equip(figure) {
  for (const key of legendOf(figure)) {
    Object.assign(key, { tabIndex: 0, role: 'button', title: 'Show or hide this series' });
    key.setAttribute('aria-pressed', true);
    key.onclick = () => {
      key.setAttribute('aria-pressed', !isShown(key));
      const parts = `svg [fill="${key.dataset.colour}" i], svg [stroke="${key.dataset.colour}" i]`;
      figure.querySelectorAll(parts).forEach(part => part.setAttribute('display', isShown(key) ? 'inline' : 'none'));
    };
    key.onkeydown = event => event.key === 'Enter' && key.click();
  }
  const button = (ending, type, content) => Object.assign(make('button', {}, `Save ${ending.toUpperCase()}`), {
    onclick() {
      const name = figure.querySelector('figcaption b').textContent.replace(/\W+/g, '-').slice(0, 120);
      const href = URL.createObjectURL(new Blob([content(figure)], { type }));
      make('a', { href, download: `${name}.${ending}` }).click();
    },
  });
  figure.append(make('p', { class: 'save' }, button('svg', 'image/svg+xml', svgOf), button('csv', 'text/csv', csvOf)));
  return figure;
}

document.querySelectorAll('figure').forEach(equip);
