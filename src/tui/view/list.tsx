import { Box } from 'ink';
import type { Listing } from '../listing.js';
import type { Row } from '../rows.js';
import type { Size } from '../terminal.js';
import { dim, type Line, lengthOf, plain } from '../text.js';
import { around, Ends, TextLine } from './lines.js';

const headingColumns = 10;
const timeColumns = 10;
/** The margins, the cursor, the mark and the gaps. */
const spacingColumns = 7;

function Column({ line, width }: { line: Line; width?: number }) {
  return (
    <Box width={width} flexShrink={0} {...(width === undefined && { flexGrow: 1, flexBasis: 0 })}>
      <TextLine line={line} />
    </Box>
  );
}

/** As much as the facts need, unless the names would be left with under half. */
function factColumns(rows: Row[], columns: number): number {
  const withFacts = rows.filter(({ facts }) => facts.length > 0);
  const room = columns - spacingColumns - timeColumns - (rows[0]?.heading ? headingColumns : 0);
  const names = Math.max(0, ...withFacts.map(({ name }) => lengthOf([plain(name)])));
  const facts = Math.max(0, ...withFacts.map((row) => lengthOf(row.facts)));
  return Math.min(facts, room - Math.min(names, Math.ceil(room / 2)));
}

function RowLine({ row, isSelected, factsWidth }: { row: Row; isSelected: boolean; factsWidth: number }) {
  const name = { text: row.name, colour: row.subject ? undefined : ('dim' as const), isInverse: isSelected };
  return (
    <Box height={1} flexShrink={0} paddingX={1} gap={1}>
      {row.heading && <Column width={headingColumns - 1} line={[row.heading]} />}
      <Column line={[{ text: isSelected ? '›' : ' ', colour: 'bold' }, row.mark, plain(' '), name]} />
      {row.facts.length > 0 && <Column width={factsWidth} line={row.facts} />}
      <Column width={timeColumns} line={[dim(row.time().padStart(timeColumns))]} />
    </Box>
  );
}

export function List({ listing, size: { columns, rows: height } }: { listing: Listing; size: Size }) {
  const { rows = [], selected, source, offset, nextOffset } = listing;
  const place = selected ? rows.indexOf(selected) : 0;
  const hasCaption =
    source !== null && (source.title !== undefined || offset > 0 || nextOffset !== null || rows.length > height);
  const factsWidth = factColumns(rows, columns);
  const turns = [offset > 0 && '[ previous', nextOffset !== null && '] next'].filter(Boolean);
  const position = [
    rows.length > 0 && `${offset + place + 1} of ${offset + rows.length}${nextOffset === null ? '' : '+'}`,
    ...turns,
  ];
  return (
    <Box flexDirection="column" width={columns} height={height} flexShrink={0}>
      {hasCaption && (
        <Ends
          left={[{ text: source.title ?? '', colour: 'bold' }]}
          right={[dim(position.filter(Boolean).join(' · '))]}
        />
      )}
      {listing.rows === undefined && <Ends left={[dim('Waiting for the daemon…')]} right={[]} />}
      {listing.rows?.length === 0 && <Ends left={[dim(source?.empty ?? '')]} right={[]} />}
      {around(rows, place, hasCaption ? height - 1 : height).map((row) => (
        <RowLine key={row.key} row={row} isSelected={row === selected} factsWidth={factsWidth} />
      ))}
    </Box>
  );
}
