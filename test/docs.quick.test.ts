import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { projectRoot } from './support/files.ts';

const filesIn = (directory, pattern) =>
  readdirSync(join(projectRoot, directory), { recursive: true })
    .filter((path) => pattern.test(path))
    .map((path) => join(directory, path));
const read = (path) => readFileSync(join(projectRoot, path), 'utf8');
const prose = (page) => read(page).replace(/^(`{3,}).*?^\1$/gms, '');

const pages = ['README.md', ...filesIn('docs', /^(guides\/)?[^/]+\.md$/)];

/** Each as a path from the top of the project, with its fragment. */
function linksOf(page) {
  const text = prose(page).replace(/`[^`]*`/g, 'code');
  return Array.from(text.matchAll(/\]\((?!\w+:)([^)#]*)(#[^)]*)?\)/g), ([, path, fragment = '']) =>
    (path ? relative(projectRoot, join(projectRoot, dirname(page), path)) : page).concat(fragment),
  );
}

function leadsSomewhere(link) {
  const [path, fragment] = link.split('#');
  const anchor = (heading) =>
    heading
      .toLowerCase()
      .replace(/^#+ |[^\w -]/g, '')
      .replaceAll(' ', '-');
  return (
    existsSync(join(projectRoot, path)) &&
    (!fragment ||
      prose(path)
        .match(/^#+ .*/gm)
        .map(anchor)
        .includes(fragment))
  );
}

test('every link of the manual leads to a file and a heading that exist', () => {
  const broken = pages.flatMap((page) =>
    linksOf(page)
      .filter((link) => !leadsSomewhere(link))
      .map((link) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test('so does every page that the source or a script names', () => {
  const sources = [...filesIn('src', /\.tsx?$/), ...filesIn('scripts', /\.mjs$/), ...filesIn('units', /\./)];
  const named = sources.flatMap((path) => read(path).match(/\bdocs\/[\w/-]+\.md(#[\w-]+)?/g) ?? []);
  expect(named.filter((link) => !leadsSomewhere(link))).toEqual([]);
});

test('the README leads to every page', () => {
  const linked = linksOf('README.md').map((link) => link.split('#')[0]);
  expect(pages.slice(1).filter((page) => !linked.includes(page))).toEqual([]);
});
