import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

const quick = 'test/**/*.quick.test.ts';
const installs = 'test/host/package.test.ts';

const isLong = ({ moduleId }) => /\/(host-\w+|torture|storage-faults|db-reset)\.test\.ts$/.test(moduleId);

/** Vitest starts the largest files first, which would leave these to run on alone at the end. */
class LongFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).toSorted((a, b) => isLong(b) - isLong(a));
  }
}

export default defineConfig({
  test: {
    // Tests spend much of their time waiting for real processes, so they overlap well beyond the core count.
    maxWorkers: 3,
    sequence: { sequencer: LongFirst },
    // No test changes its own process, so files share workers, and Node loads the build as it is.
    isolate: false,
    server: { deps: { external: [/\/dist\//] } },
    testTimeout: 240_000,
    hookTimeout: 240_000,
    projects: [
      { extends: true, test: { name: 'quick', include: [quick], exclude: ['**/node_modules'] } },
      {
        extends: true,
        test: { name: 'sal', include: ['test/**/*.test.ts'], exclude: [quick, installs, '**/node_modules'] },
      },
      // Alone, because a global install from git has two npm processes fill one directory. Under load they collide.
      { extends: true, test: { name: 'installs', include: [installs], sequence: { groupOrder: 1 } } },
    ],
  },
});
