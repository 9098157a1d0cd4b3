import { basename, dirname } from 'node:path';
import type { ToolCallUpdate } from '@agentclientprotocol/sdk';
import { commandText } from '../../base/shell-words.js';
import { expandHome } from '../../base/state-paths.js';
import type { Operation } from '../../protocol/approvals.js';
import { locate } from './root-files.js';

/** The arguments under which agents' own tools take a path. */
const pathFields = ['file_path', 'filePath', 'notebook_path', 'path', 'cwd', 'workdir'];

/** What a tool call would do, as far as the agent has told. */
export async function operationOf(root: string, call: ToolCallUpdate): Promise<Operation> {
  const input: Record<string, unknown> = Object(call.rawInput);
  const command = commandIn(input.command ?? input.cmd);
  const named = [
    ...(call.locations ?? []).map(({ path }) => path),
    ...(call.content ?? []).flatMap((content) => (content.type === 'diff' ? [content.path] : [])),
    ...pathFields.map((field) => input[field]).filter((value) => typeof value === 'string'),
  ];
  // Agents' own tools expand `~`, which would otherwise pass for a directory of the root.
  const paths = new Set(await Promise.all([...new Set(named)].map((path) => locate(root, expandHome(path)))));
  return {
    // Agents call `cat` a read and `grep` a search, but whatever runs a command is judged as one.
    kind: command === null ? (call.kind ?? 'other') : 'execute',
    title: call.kind === 'fetch' && typeof input.url === 'string' ? input.url : (call.title ?? call.toolCallId),
    command,
    paths: [...paths].filter((path) => command === null || path !== '.'),
    input: call.rawInput ?? call.content ?? undefined,
  };
}

function commandIn(value: unknown): string | null {
  if (Array.isArray(value) && value.length > 0) {
    return scriptOf(value.map(String));
  }
  return typeof value === 'string' ? value : null;
}

/** A command as one line of shell, without the `bash -lc` that an agent wraps it in. */
export function scriptOf(argv: string[]): string {
  const [program = '', flags = '', script, ...rest] = argv;
  return isSystemShell(program) && /^-l?c$/.test(flags) && script !== undefined && rest.length === 0
    ? script
    : commandText(argv);
}

function isSystemShell(program: string): boolean {
  const places = ['/bin', '/usr/bin', '/usr/local/bin', '/opt/homebrew/bin'];
  return (!program.includes('/') || places.includes(dirname(program))) && /^(ba|z|da)?sh$/.test(basename(program));
}
