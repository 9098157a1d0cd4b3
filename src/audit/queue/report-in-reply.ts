const mostTries = 2000;
/** A brace that may open the report. That of a field's value would pass off part of a cut report as the whole. */
const openingBrace = /(?<!":\s{0,9})\{\s*"/g;

/**
 * The JSON object with which an agent's reply ends, fenced or not, and perhaps followed by a closing remark.
 * A reply that holds none is returned as it is, which no schema accepts.
 */
export function reportInReply(reply: string): unknown {
  const fenced = [...reply.matchAll(/^```(?:json)?[ \t]*\r?\n([\s\S]*?)^```/gim)].at(-1)?.[1] ?? '';
  const toLastBrace = reply.slice(0, reply.lastIndexOf('}') + 1);
  const starts = [...toLastBrace.matchAll(openingBrace)].slice(-mostTries).map(({ index }) => index);
  for (const candidate of [reply, ...starts.map((start) => toLastBrace.slice(start)), fenced]) {
    try {
      return JSON.parse(candidate);
    } catch {
      // The next brace may be the one that opens the report.
    }
  }
  return reply;
}
