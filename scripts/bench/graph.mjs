import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { run } from './support/host.mjs';
import { compare, medians, timeMs } from './support/measure.mjs';
import { makeNodes } from './support/nodes.mjs';

const sal = join(import.meta.dirname, '../../dist/cli/sal.cjs');

export default async function measure({ scratch }) {
  const state = scratch();

  const [few, many] = [scratch(), scratch()];
  makeNodes(few, 1000);
  makeNodes(many, 10_000);

  const scan = (project) =>
    timeMs(() => run(process.execPath, [sal, 'graph', 'scan', '--state', state, '--cwd', project]));
  const firstScan = (project) => {
    rmSync(join(state, 'scans'), { recursive: true, force: true });
    return scan(project);
  };

  const { small, large, again } = await medians(3, {
    small: () => firstScan(few),
    large: () => firstScan(many),
    again: () => scan(many),
  });
  return [
    compare('Scan 10,000 files', 'ms', large, '1,000 files', small, { atMost: 12 }),
    compare('Scan them again, unchanged', 'ms', again, 'The first scan', large, { atMost: 0.25 }),
  ];
}
