import { startHost } from './host.ts';

export const nodes = {
  'agents/a.md': '---\nname: a\n---\n# Alpha\n',
  'agents/b.md': '# Beta\n',
  'commands/c.md': '# Gamma\n',
};

/** A daemon and a project, with short ways to call the queue. */
export async function startQueue(settings, files = nodes) {
  const host = await startHost({ settings });
  const cwd = host.workspace(files);
  const mutate = (name, params) => host.client.mutate(`queue.${name}`, params);
  return {
    host,
    cwd,
    mutate,
    submit: async (action, node, more) => (await mutate('submit', { cwd, action, node, ...more })).entry,
    claim: async (more) => (await mutate('claim', { cwd, ...more })).entry,
    show: async ({ id }, wait_ms) => (await host.client.query('queue.show', { entry_id: id, wait_ms })).entry,
    inbox: async () => (await host.client.query('inbox.list', {})).items.map(({ title }) => title),
  };
}
