import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { run } from './support/host.mjs';
import { compare, medians, timeMs } from './support/measure.mjs';
import { makeNodes } from './support/nodes.mjs';

const sal = join(import.meta.dirname, '../../dist/cli/sal.cjs');

export default async function measure({ scratch }) {
  const state = scratch();

  /** The whole command, with no scan data to draw on. */
  function scanner(count) {
    const project = scratch();
    makeNodes(project, count);
    return () => {
      rmSync(join(state, 'scans'), { recursive: true, force: true });
      return timeMs(() => run(process.execPath, [sal, 'graph', 'scan', '--state', state, '--cwd', project]));
    };
  }

  const { small, large } = await medians(3, { small: scanner(1000), large: scanner(10_000) });
  return [compare('Scan 10,000 files', 'ms', large, '1,000 files', small, { atMost: 12 })];
}
