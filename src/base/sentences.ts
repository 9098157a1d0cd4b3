/** Joins messages into one text. One that is followed gets a full stop, because it may end in others' words. */
export function sentences(...parts: (string | null | undefined)[]): string {
  return parts
    .flatMap((part) => part?.trim() || [])
    .map((part, index, all) => (index === all.length - 1 || /[.!?…]["')]?$/.test(part) ? part : `${part}.`))
    .join(' ');
}
