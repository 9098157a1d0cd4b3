export interface Preset {
  command: string[];
  env?: Record<string, string>;
  mode?: string;
  /** The npm package that provides the command. */
  package: string;
  /** The packages that it has taken the place of, and their commands. */
  supersedes?: Record<string, string>;
  /** The oldest major version of Node that it runs on. */
  node?: number;
}

/** Ready routes. Each is set to ask before it edits or runs anything, because policy governs only what is asked. */
export const presets: Record<string, Preset> = {
  claude: {
    command: ['claude-agent-acp'],
    mode: 'default',
    package: '@agentclientprotocol/claude-agent-acp',
    supersedes: {
      '@zed-industries/claude-code-acp': 'claude-code-acp',
      '@zed-industries/claude-agent-acp': 'claude-agent-acp',
    },
    node: 22,
  },
  codex: {
    command: ['codex-acp'],
    mode: 'read-only',
    package: '@agentclientprotocol/codex-acp',
    supersedes: { '@zed-industries/codex-acp': 'codex-acp' },
  },
  gemini: { command: ['gemini', '--acp'], mode: 'default', package: '@google/gemini-cli', node: 20 },
  opencode: {
    // While it waits to try its provider again, its log is the only sign of why.
    command: ['opencode', 'acp', '--print-logs', '--log-level', 'ERROR'],
    env: { OPENCODE_CONFIG_CONTENT: JSON.stringify({ permission: { edit: 'ask', bash: 'ask', webfetch: 'ask' } }) },
    package: 'opencode-ai',
  },
};
