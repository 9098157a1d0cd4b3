import { SalError } from '../../base/errors.js';
import * as z from '../../base/zod.js';
import { parseFilter } from './filter.js';
import { requireOffered } from './offered.js';
import type { Project } from './project.js';
import { scanProject } from './scan.js';

export async function renderGraph(project: Project, format: string, filter: string[]) {
  const renderers = project.registry.all('renderer');
  const renderer = renderers.find(({ manifest }) => manifest.format === format);
  if (!renderer) {
    const formats = renderers.map(({ manifest }) => manifest.format).join(', ');
    throw new SalError('invalid_input', `There is no format ${JSON.stringify(format)}.`, `The formats are ${formats}.`);
  }
  if (filter.length > 0 && !renderer.manifest.supportsFilter) {
    throw new SalError('invalid_input', `The format ${format} does not support --filter.`);
  }
  const keep = parseFilter(filter);
  const graph = keep((await scanProject(project)).graph);
  requireOffered(renderer.manifest, graph);
  const [text = ''] = await project.registry.call(renderer, { method: 'render', inputs: [graph], returns: z.string() });
  return { format, content_type: renderer.manifest.contentType, text };
}
