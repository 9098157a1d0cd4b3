import { notFound } from '../../base/errors.js';
import type { AgentRoute } from '../../protocol/agent-settings.js';

export function routeNamed(routes: Record<string, AgentRoute>, name: string): AgentRoute {
  const route = Object.hasOwn(routes, name) ? routes[name] : undefined;
  if (!route) {
    throw notFound('agent', name, 'See `sal agents list`.');
  }
  return route;
}
