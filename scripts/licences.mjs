import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Puts the licences of the packages that esbuild built into a bundle in `directory`, if there are any. */
export function writeLicences(root, metafile, directory) {
  const packages = Object.keys(metafile.inputs).flatMap(
    (path) => path.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [],
  );
  const notices = [...new Set(packages)].sort().map((path) => noticeOf(join(root, path)));
  if (notices.length > 0) {
    writeFileSync(join(directory, 'LICENSES.txt'), notices.join('\n\n'));
  }
}

function noticeOf(directory) {
  const { name, version, license } = JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));
  const texts = readdirSync(directory)
    .filter((file) => /^licen[cs]e/i.test(file))
    .map((file) => readFileSync(join(directory, file), 'utf8'));
  return [`${name} ${version} (${license})`, ...texts].join('\n\n');
}
