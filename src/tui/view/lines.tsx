import { Box, Text } from 'ink';
import { printable } from '../../base/printable.js';
import type { Pager } from '../pager.js';
import type { Size } from '../terminal.js';
import { dim, type Line, lengthOf, plain, type Span } from '../text.js';

function styleOf({ colour, isInverse }: Span) {
  const hue = colour === 'dim' || colour === 'bold' || process.env.NO_COLOR ? undefined : colour;
  return { color: hue, dimColor: colour === 'dim', bold: colour === 'bold', inverse: isInverse };
}

/** All text reaches the terminal through here, escaped. What doesn't fit is cut short. */
export function TextLine({ line }: { line: Line }) {
  return (
    <Text wrap="truncate-end">
      {line.map((span, index) => (
        <Text key={index} {...styleOf(span)}>
          {printable(span.text)}
        </Text>
      ))}
    </Text>
  );
}

export function Lines({ lines }: { lines: Line[] }) {
  return lines.map((line, index) => (
    <Box key={index} height={1} flexShrink={0}>
      <TextLine line={line} />
    </Box>
  ));
}

/** One line with something at each end. It is the left that gives way. */
export function Ends({ left, right }: { left: Line; right: Line }) {
  return (
    <Box height={1} flexShrink={0} paddingX={1} gap={1}>
      <Box flexGrow={1} flexBasis={0}>
        <TextLine line={left} />
      </Box>
      <TextLine line={right} />
    </Box>
  );
}

export function Rule({ title, note = '', columns }: { title: Line; note?: string; columns: number }) {
  const ending = note === '' ? '' : ` ${note} ─`;
  const rule = dim(` ${'─'.repeat(Math.max(0, columns - lengthOf(title) - ending.length - 3))}${ending}`);
  return <Lines lines={[[dim('─'), plain(' '), ...title, rule]]} />;
}

/** A pager under a rule, which says how much of it is out of sight. */
export function Panel({ title, pager, size: { columns, rows } }: { title: Line; pager: Pager; size: Size }) {
  const { lines, below } = pager.window(columns - 2, rows - 1);
  return (
    <Box flexDirection="column" width={columns} height={rows} flexShrink={0}>
      <Rule title={title} note={below > 0 ? `${below} more: PgDn` : ''} columns={columns} />
      <Box flexDirection="column" paddingX={1}>
        <Lines lines={lines} />
      </Box>
    </Box>
  );
}

/** The part of a list that keeps one of its items in view. */
export function around<Item>(items: Item[], index: number, rows: number): Item[] {
  const top = Math.max(0, Math.min(index - Math.floor(rows / 2), items.length - rows));
  return items.slice(top, top + rows);
}
