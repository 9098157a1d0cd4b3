import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from '../dist/base/zod.js';
import { planFile } from '../dist/protocol/plan.js';
import { scheduleEntry, scheduleFile } from '../dist/protocol/schedule-file.js';
import { schedule } from '../dist/protocol/schedules.js';

export function planJsonSchema() {
  return { title: 'sal plan', ...z.toJSONSchema(planFile, { io: 'input' }) };
}

export function scheduleFileJsonSchema() {
  const pathOr = (inline) => z.union([z.string(), inline]).optional();
  const entry = scheduleEntry.extend({ plan: pathOr(planFile), schedule: pathOr(schedule) });
  const file = scheduleFile.extend({ schedules: z.record(z.string(), entry) });
  return { title: 'sal schedules', ...z.toJSONSchema(file, { io: 'input' }), patternProperties: { '^x-': {} } };
}

if (process.argv[1] === import.meta.filename) {
  for (const [name, schema] of Object.entries({ plan: planJsonSchema(), sal: scheduleFileJsonSchema() })) {
    writeFileSync(join(import.meta.dirname, `../docs/${name}.schema.json`), `${JSON.stringify(schema, null, 2)}\n`);
  }
}
