export interface Preset {
  command: string[];
  env?: Record<string, string>;
  mode?: string;
  /** The npm package that provides the command. */
  package: string;
}

/** Ready routes. Each is set to ask before it edits or runs anything, because policy governs only what is asked. */
export const presets: Record<string, Preset> = {
  claude: { command: ['claude-code-acp'], mode: 'default', package: '@zed-industries/claude-code-acp' },
  codex: { command: ['codex-acp'], mode: 'read-only', package: '@zed-industries/codex-acp' },
  gemini: { command: ['gemini', '--acp'], mode: 'default', package: '@google/gemini-cli' },
  opencode: {
    command: ['opencode', 'acp'],
    env: { OPENCODE_CONFIG_CONTENT: JSON.stringify({ permission: { edit: 'ask', bash: 'ask', webfetch: 'ask' } }) },
    package: 'opencode-ai',
  },
};
