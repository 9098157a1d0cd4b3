import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { projectRoot } from './support/files.ts';

const source = join(projectRoot, 'src');
const rows = readFileSync(join(projectRoot, 'docs/architecture.md'), 'utf8').match(/^\| `[^|]+/gm);
const layers = Array.from(rows.join().matchAll(/`([\w/]+)`/g), ([, name]) => name);
const layerOf = (file) => [2, 1].map((names) => file.split('/', names).join('/')).find((path) => layers.includes(path));
const depthOf = (file) => layers.indexOf(layerOf(file));

test('the table of layers names every directory of the source', () => {
  expect(layers.filter((layer) => !layer.includes('/')).sort()).toEqual(readdirSync(source).sort());
});

test('every import points down the layers', () => {
  const imports = readdirSync(source, { recursive: true })
    .filter((file) => /\.tsx?$/.test(file))
    .flatMap((file) => {
      const found = readFileSync(join(source, file), 'utf8').matchAll(/(?:from |import\(?\s*)'(\.[^']+)'/g);
      return Array.from(found, ([, path]) => [file, join(dirname(file), path)]);
    });

  expect(imports.length).toBeGreaterThan(0);
  expect(imports.filter(([file, imported]) => depthOf(imported) < depthOf(file))).toEqual([]);
});
