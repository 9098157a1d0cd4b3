import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from '../dist/base/zod.js';
import { planFile } from '../dist/protocol/plan.js';

export function planJsonSchema() {
  return { title: 'sal plan', ...z.toJSONSchema(planFile, { io: 'input' }) };
}

if (process.argv[1] === import.meta.filename) {
  writeFileSync(
    join(import.meta.dirname, '../docs/plan.schema.json'),
    `${JSON.stringify(planJsonSchema(), null, 2)}\n`,
  );
}
