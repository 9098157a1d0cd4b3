import { commandText } from './shell-words.js';

/** What a step does, as it was written. */
export function stepText({ command = '', instruction }: { command?: string | string[]; instruction?: string }): string {
  return instruction ?? commandText(command);
}
