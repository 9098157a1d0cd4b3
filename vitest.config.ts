import { defineConfig } from 'vitest/config';

const installs = 'test/package.test.ts';

export default defineConfig({
  test: {
    // Tests spend much of their time waiting for real processes, so they overlap well beyond the core count.
    maxWorkers: 3,
    // No test changes its own process, so files share workers, and Node loads the build as it is.
    isolate: false,
    server: { deps: { external: [/\/dist\//] } },
    testTimeout: 90_000,
    hookTimeout: 90_000,
    projects: [
      { extends: true, test: { name: 'sal', include: ['test/**/*.test.ts'], exclude: [installs, '**/node_modules'] } },
      // Alone, because a global install from git has two npm processes fill one directory. Under load they collide.
      { extends: true, test: { name: 'installs', include: [installs], sequence: { groupOrder: 1 } } },
    ],
  },
});
