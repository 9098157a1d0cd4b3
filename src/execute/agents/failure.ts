export type FailureReason =
  | 'agent_not_started'
  | 'agent_crashed'
  | 'agent_hung'
  | 'agent_protocol'
  | 'agent_login'
  | 'agent_quota'
  | 'agent_refused'
  | 'agent_error'
  | 'processes_survive';

/** A conversation ended through the agent's fault. */
export class AgentFailure extends Error {
  constructor(
    readonly reason: FailureReason,
    message: string,
    /** For a quota: when the agent said that it resets. */
    readonly resetsAt?: number,
  ) {
    super(message);
  }
}

export function requireNoSurvivors(pids: number[]): void {
  if (pids.length > 0) {
    throw new AgentFailure('processes_survive', `These processes outlasted SIGKILL: ${pids.join(', ')}.`);
  }
}

/** Detects a login failure from its text, because some agents pass on what their provider said, or print it and exit. */
export function speaksOfLogin(text: string): boolean {
  return /(?<!\d[.,:])\b401\b|unauthori[sz]ed|authenticat|not logged in|\blog ?in\b|api[ _-]?key/i.test(text);
}

export function loginFailure(said: string): AgentFailure {
  const advice = 'Log in as the user that sal runs as, or give the route a valid key with --secret.';
  return new AgentFailure('agent_login', `The agent needs a login. ${advice} It said: ${said}`);
}

interface LoginMethod {
  id?: string;
  vars?: unknown;
  _meta?: { 'api-key'?: { provider?: unknown } };
}

/** Codex names its provider, and not the variables that it reads the key from. */
const openAiKeys = ['CODEX_API_KEY', 'OPENAI_API_KEY'];

/** A way to log in that needs no person: one that the agent says it does with variables that it has been given. */
export function loginByVariables(methods: unknown, variables: string[]): string | undefined {
  const offered: (LoginMethod | null)[] = Array.isArray(methods) ? methods : [];
  const areSet = (needed: unknown) =>
    Array.isArray(needed) && needed.length > 0 && needed.every((one) => one?.optional || variables.includes(one?.name));
  const hasKey = (provider: unknown) => provider === 'openai' && openAiKeys.some((name) => variables.includes(name));
  return offered.find((method) => areSet(method?.vars) || hasKey(method?._meta?.['api-key']?.provider))?.id;
}
