import type { Size } from './terminal.js';

/** The header, the tabs, the notice and the keys. */
const frameRows = 4;
const sideBySideColumns = 150;
/** What Context needs for its ids. */
const detailColumns = 78;

export const smallestSize: Size = { columns: 40, rows: 12 };

/** The detail lies under the list or, in a wide terminal, beside it. */
export function layoutOf({ columns, rows }: Size) {
  const body = { columns, rows: rows - frameRows };
  if (columns >= sideBySideColumns) {
    const width = Math.max(detailColumns, Math.floor(columns / 2));
    return {
      body,
      isSideBySide: true,
      list: { ...body, columns: columns - width },
      detail: { ...body, columns: width },
    };
  }
  const height = Math.ceil(body.rows / 2);
  return { body, isSideBySide: false, list: { columns, rows: body.rows - height }, detail: { columns, rows: height } };
}
