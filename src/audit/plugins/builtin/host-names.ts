const commands = `add-dir agents allowed-tools batch branch btw bug checkpoint chrome claude-api clear code-review compact
  config context continue copy cost debug desktop diff doctor effort exit export fast feedback fork goal help hooks ide
  init insights install-github-app keybindings login logout loop mcp memory model new output-style permissions plan plugin
  plugins pr-comments privacy-settings quit release-notes reload-plugins remote-control rename reset resume review rewind
  run sandbox schedule security-review settings simplify skills stats status statusline tasks teleport terminal-setup
  theme todos undo upgrade usage verify vim voice workflows`;
const directories = 'bin dev etc home opt proc tmp usr var';
const agents = 'general-purpose explore plan bash claude claude-code-guide fork statusline-setup output-style-setup';

const names = new Set([
  ...`${commands} ${directories}`.split(/\s+/).map((name) => `/${name}`),
  ...agents.split(' ').flatMap((name) => [name, `@${name}`, `@agent-${name}`]),
]);

/** Whether it is one of Claude Code's own commands or agents, or a system directory that looks like a command. */
export function isProvidedByHost(target: string): boolean {
  return names.has(target.toLowerCase()) || target.startsWith('/mcp__');
}
