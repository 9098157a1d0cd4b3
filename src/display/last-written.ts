/** Of each line that a carriage return wrote over, as in a progress bar, only the last version. */
export function lastWritten(text: string): string {
  const lastVersion = (line: string) => line.split('\r').findLast((version) => version !== '') ?? '';
  return text.includes('\r') ? text.split('\n').map(lastVersion).join('\n') : text;
}
