import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';

/* The bundles of the build, as options for esbuild. None is made from another's output. */

const dist = join(import.meta.dirname, '../dist');
const { dependencies } = JSON.parse(readFileSync(join(dist, '../package.json'), 'utf8'));

/** For an ES module that has CommonJS packages built in. */
const withRequire = { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" };

/** Leaves out each import for which `pathOf` gives the path that the bundle is to import instead. */
function leaveOut(pathOf) {
  const resolve = (request) => {
    const path = pathOf(request);
    return path && { path, external: true };
  };
  return { name: 'leave-out', setup: (bundler) => bundler.onResolve({ filter: /./ }, resolve) };
}

/** One CommonJS file, because Node's ES module loader costs a third of a whole `sal status`. */
const launcher = {
  entryPoints: { sal: 'dist/cli/main.js' },
  outdir: 'dist/cli',
  outExtension: { '.js': '.cjs' },
  format: 'cjs',
  // Every call reads the whole file. Names are kept for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  define: { 'import.meta.dirname': '__dirname' },
  banner: { js: '#!/usr/bin/env node' },
  plugins: [
    // Whatever a command loads with `import()` stays out, so that other commands don't pay for it.
    leaveOut(({ kind, path, resolveDir }) => {
      const fromLauncher = path.startsWith('.') ? `./${relative(join(dist, 'cli'), join(resolveDir, path))}` : path;
      return kind === 'dynamic-import' ? fromLauncher : undefined;
    }),
  ],
};

/**
 * What a host loads before it can run a job: finding and linking some 300 modules is half of a daemon's start. What an
 * entry loads with `import()` goes into chunks beside it. Of the packages only zod and execa, with about a hundred
 * files each, are built in: each new file thread loads execa again to ask git about a source.
 */
const host = ['supervisor/main.js', 'daemon/main.js', 'workspace/file-thread.js'].map((entry) => ({
  entryPoints: [join('dist', entry)],
  outdir: join('dist', entry, '..'),
  splitting: true,
  banner: withRequire,
  external: Object.keys(dependencies).filter((name) => !['zod', 'execa'].includes(name)),
}));

/**
 * Ink and React go into the one module that uses them. As packages they are some 5,000 files, which every pinned
 * release would copy and hash, and which are enough to break npm's global install from git.
 */
const ui = {
  entryPoints: ['dist/tui/view/app.js'],
  outdir: 'dist/tui/view',
  // React's other build keeps a record of every render.
  define: { 'process.env.NODE_ENV': '"production"' },
  banner: withRequire,
  plugins: [
    // The rest of sal is shared with other modules, and Ink's devtools need a package that is not installed.
    leaveOut(({ path, resolveDir }) => {
      const isRestOfSal = resolveDir === join(dist, 'tui/view') && path.startsWith('../');
      return isRestOfSal || path === './devtools.js' ? path : undefined;
    }),
  ],
};

/** zod and yaml are some 170 files, and any command that reads a file loads both. */
const parsers = { entryPoints: ['dist/base/zod.js', 'dist/base/yaml.js'], outdir: 'dist/base', banner: withRequire };

/** The one module of `sal web` that uses its server's packages. */
const webServer = {
  entryPoints: ['dist/web/server/listen.js'],
  outdir: 'dist/web/server',
  banner: withRequire,
  plugins: [
    leaveOut(({ path, resolveDir }) => (resolveDir.startsWith(dist) && path.startsWith('.') ? path : undefined)),
  ],
};

/** What the browser loads. The highlighter, Markdown and graph layout are chunks that the overview doesn't wait for. */
const webPage = {
  entryPoints: ['index.html', 'icon.svg', 'main.tsx'].map((file) => join('src/web/page', file)),
  outdir: 'dist/web/page',
  platform: 'browser',
  target: ['chrome123', 'firefox121', 'safari17.5'],
  // The Markdown parser's build for browsers decodes entities with `innerHTML`, which the page's policy forbids.
  conditions: ['worker', 'module'],
  loader: { '.html': 'copy', '.svg': 'copy', '.woff2': 'file' },
  splitting: true,
  minify: true,
};

export const bundles = [launcher, ...host, ui, parsers, webServer, webPage];
